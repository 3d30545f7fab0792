-- One row per mention, lag and category that is on screen then. `lift` is 1 over how often that category is on
-- screen when anything is said: in this film and, for the share $contrast, in all films.
-- Sums are decimal here and in the other queries, so that they do not depend on the order of the rows.
CREATE OR REPLACE TEMP TABLE em_presence AS
WITH present AS (
    SELECT DISTINCT keyword_id, video_id, term, weight, lag, category
    FROM em_pairs
    JOIN em_assigned USING (tracklet)
    JOIN em_mentions USING (keyword_id)
    WHERE category <> 0
),
chances AS (SELECT video_id, sum(weight) * $lags AS in_film, sum(in_film) OVER () AS in_lake FROM em_mentions GROUP BY 1),
usual AS (
    SELECT video_id, category, sum(weight) AS seen,
        (1 - $contrast) * seen / any_value(in_film)
            + $contrast * sum(seen) OVER (PARTITION BY category) / any_value(in_lake) AS share
    FROM present
    JOIN chances USING (video_id)
    GROUP BY video_id, category
)
SELECT present.*, 1 / greatest(share, $rarest) AS lift FROM present JOIN usual USING (video_id, category)
