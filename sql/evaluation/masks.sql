-- One row per mask. It is `tagged` if its label is one of its video's tags.
SELECT video_id, frame, label, score, rle, x1, y1, x2, y2,
    EXISTS (FROM tags t WHERE t.video_id = m.video_id AND t.label = m.label) AS tagged
FROM query_table($masks) m;
