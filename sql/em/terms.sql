-- One row per film and keyword, in the order of `term`. `prominence` is its tf-idf against that of the film's
-- leading nouns, so that a short film and a long one are on one scale. A compound gets only its share of its head's.
WITH terms AS (
    SELECT term, video_id, keyword, min(head) AS head, max(score)::DOUBLE AS score, count(*) AS mentions
    FROM em_mentions
    GROUP BY term, video_id, keyword
),
shared AS (
    SELECT *, score * sqrt(mentions / max(mentions) OVER (PARTITION BY video_id, head)) AS own_score FROM terms
)
SELECT video_id, keyword, head,
    own_score / greatest(quantile_disc(own_score, $leading) OVER (PARTITION BY video_id), 1e-9) AS prominence
FROM shared
ORDER BY term
