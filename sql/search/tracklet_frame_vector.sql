-- One row, if the tracklet $tracklet_id exists: the vector of the frame where its box is largest.
SELECT embedding
FROM frames
JOIN (
    SELECT video_id, frame FROM proposals WHERE tracklet_id = $tracklet_id
    ORDER BY (x2 - x1) * (y2 - y1) DESC, frame LIMIT 1
) USING (video_id, frame)
