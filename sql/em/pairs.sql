-- One row per mention, lag and tracklet that overlaps the mention once it is moved by that lag. At lag 0 this is
-- the paper's set G. `lag` counts the entries of $lags_s from 1.
CREATE OR REPLACE TEMP TABLE em_pairs AS
WITH moved AS (
    SELECT keyword_id, video_id, lag, start_s + lag_s AS start_s, end_s + lag_s AS end_s
    FROM em_mentions, unnest($lags_s::DOUBLE[]) WITH ORDINALITY AS lags (lag_s, lag)
),
-- Joining on slots of ten seconds keeps a long film from costing the square of its length.
said AS (SELECT *, unnest(generate_series(floor(start_s / 10)::BIGINT, floor(end_s / 10)::BIGINT)) AS slot FROM moved),
seen AS (SELECT *, unnest(generate_series(floor(start_s / 10)::BIGINT, floor(end_s / 10)::BIGINT)) AS slot FROM em_spans)
SELECT DISTINCT keyword_id, lag, tracklet
FROM said
JOIN seen USING (video_id, slot)
WHERE said.start_s < seen.end_s AND seen.start_s < said.end_s
