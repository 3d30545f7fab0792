-- One row per sampled frame in the videos $video_ids: a box round all of it, and its stored picture.
SELECT video_id, frame::BIGINT AS key, [0, 0, width, height] AS box_xyxy, width, height, image
FROM frames
JOIN videos USING (video_id)
WHERE video_id IN (SELECT unnest($video_ids))
