-- One row per tracklet of `em_tracklets`, in order, with what its boxes say about it.
WITH boxes AS (
    SELECT tracklet, video_id, frame, x1, y1, x2, y2, p.objectness, (x2 - x1) * (y2 - y1) / (width * height) AS area,
        box_iou(x1, y1, x2, y2, lag(x1) OVER w, lag(y1) OVER w, lag(x2) OVER w, lag(y2) OVER w) AS step_iou,
        lag(frame) OVER w AS frame_before
    FROM proposals p
    JOIN em_tracklets USING (tracklet_id, video_id)
    JOIN videos USING (video_id)
    WINDOW w AS (PARTITION BY tracklet ORDER BY frame)
),
summary AS (
    SELECT tracklet, count(*) AS boxes, round(stddev_pop(objectness), 5) AS objectness_spread,
        round(avg(area), 5) AS area, round(coalesce(avg(step_iou) FILTER (frame_before IS NOT NULL), 0.5), 5) AS steadiness
    FROM boxes
    GROUP BY tracklet
)
SELECT t.tracklet_id, t.video_id, t.shot, t.start_s, t.end_s, t.objectness, t.share_of_shot,
    summary.* EXCLUDE (tracklet), tracklets.embedding
FROM em_tracklets t
JOIN summary USING (tracklet)
JOIN tracklets USING (tracklet_id)
ORDER BY tracklet
