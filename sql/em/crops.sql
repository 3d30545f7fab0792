-- One row per tracklet of `em_witnesses`: its most object-like box, and the stored picture under it.
WITH best AS (
    SELECT DISTINCT ON (tracklet) tracklet, p.video_id, frame, [x1, y1, x2, y2] AS box_xyxy
    FROM em_witnesses
    JOIN em_tracklets USING (tracklet)
    JOIN proposals p USING (tracklet_id)
    ORDER BY tracklet, p.objectness DESC, frame
)
SELECT tracklet, box_xyxy, width, height, image
FROM best
JOIN frames USING (video_id, frame)
JOIN videos USING (video_id)
ORDER BY tracklet
