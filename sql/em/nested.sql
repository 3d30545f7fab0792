-- One row per tracklet and a larger one that covers some of it, with the `share` of its boxes that is covered.
WITH boxes AS (
    SELECT tracklet, video_id, frame, x1, y1, x2, y2, greatest((x2 - x1) * (y2 - y1), 1) AS area,
        count(*) OVER (PARTITION BY tracklet) AS boxes
    FROM proposals
    JOIN em_tracklets USING (tracklet_id, video_id)
),
pairs AS (
    SELECT a.tracklet AS part, b.tracklet AS whole, a.area * a.boxes AS volume,
        least(a.x2, b.x2) - greatest(a.x1, b.x1) AS width, least(a.y2, b.y2) - greatest(a.y1, b.y1) AS height
    FROM boxes a
    JOIN boxes b USING (video_id, frame)
    WHERE a.area < b.area
)
SELECT part, whole, sum((width * height / volume)::DECIMAL(9, 6))::DOUBLE AS share
FROM pairs
WHERE width > 0 AND height > 0
GROUP BY ALL
ORDER BY ALL
