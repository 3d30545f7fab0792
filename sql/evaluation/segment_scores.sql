-- One row per finest segment and class that it has a score for.
SELECT s.video_id, segment_id, label, score
FROM query_table($scores) s
JOIN segments g USING (segment_id)
WHERE g.level = 0;
