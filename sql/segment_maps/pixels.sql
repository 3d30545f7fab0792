-- One row per segmented frame that the segment $segment_id is in, with the level-0 segments that make it up.
WITH RECURSIVE
    wanted AS (SELECT * FROM segments WHERE segment_id = $segment_id),
    nearby AS MATERIALIZED (
        SELECT s.segment_id, s.parent_id, s.level
        FROM segments s JOIN wanted w ON s.video_id = w.video_id
        WHERE s.start_frame >= w.start_frame AND s.end_frame <= w.end_frame
    ),
    parts AS (
        SELECT segment_id, level FROM wanted
        UNION ALL
        SELECT n.segment_id, n.level FROM nearby n JOIN parts p ON n.parent_id = p.segment_id
    )
SELECT
    m.frame, m.first_segment_id, m.x1, m.y1, m.x2, m.y2, m.map, v.width, v.height,
    (SELECT list(segment_id) FROM parts WHERE level = 0) AS parts
FROM wanted w
JOIN segment_maps m ON m.video_id = w.video_id AND m.frame BETWEEN w.start_frame AND w.end_frame
JOIN videos v ON v.video_id = w.video_id
ORDER BY m.frame
