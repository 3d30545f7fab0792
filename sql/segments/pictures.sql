-- One row for each of the frames $frames of the videos $video_ids, which are lists of one length.
SELECT image, foreground
FROM frames
SEMI JOIN (SELECT unnest($video_ids) AS video_id, unnest($frames) AS frame) USING (video_id, frame)
ORDER BY video_id, frame
