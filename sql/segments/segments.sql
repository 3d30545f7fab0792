-- One row per segment that reaches into $spans, with the columns $features. `draw` is uniform from 0 to 1, and the
-- same for one seed. `starts_here` is true in one span only.
SELECT segment_id, s.video_id, shot_id, coalesce(parent_id, segment_id) AS parent_id, area, objectness,
    start_frame >= first_frame AS starts_here, hash(segment_id, $seed) / 2 ** 64 AS draw, COLUMNS($features)
FROM segments s
JOIN (SELECT unnest($spans, recursive := true)) span
    ON span.video_id = s.video_id AND end_frame >= first_frame AND start_frame <= last_frame
JOIN segment_features USING (segment_id)
ORDER BY segment_id
