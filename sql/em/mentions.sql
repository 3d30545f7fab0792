-- One row per mention that takes part. `term` numbers a film's keyword from 0, as a word may mean something else in
-- the next film. Mentions in one breath are no independent evidence, so they share their `weight`.
CREATE OR REPLACE TEMP TABLE em_mentions AS
SELECT keyword_id, video_id, keyword, head, score, start_s, end_s,
    dense_rank() OVER (ORDER BY video_id, keyword) - 1 AS term,
    (CASE WHEN via IN ('pronoun', 'name') THEN $resolved_weight ELSE 1 END / count(*) OVER passage)::DECIMAL(9, 6) AS weight
FROM keywords
WHERE ($coreference OR via NOT IN ('pronoun', 'name')) AND video_id IN (SELECT video_id FROM em_spans)
WINDOW passage AS (
    PARTITION BY video_id, keyword ORDER BY start_s RANGE BETWEEN $passage_s PRECEDING AND $passage_s FOLLOWING
)
