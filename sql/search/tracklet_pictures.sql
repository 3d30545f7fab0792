-- One row per tracklet in the videos $video_ids: its most object-like box, and the stored picture under it.
WITH best AS (
    SELECT DISTINCT ON (tracklet_id) tracklet_id, video_id, frame, [x1, y1, x2, y2] AS box_xyxy
    FROM proposals
    WHERE video_id IN (SELECT unnest($video_ids))
    ORDER BY tracklet_id, objectness DESC, frame
)
SELECT video_id, tracklet_id AS key, box_xyxy, width, height, image
FROM best
JOIN frames USING (video_id, frame)
JOIN videos USING (video_id)
