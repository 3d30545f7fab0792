-- One row per pair of tracklets of one shot where the second starts within $most_gap_s of the first one's end.
-- `consistency` is the paper's s(u, u'): the overlap of the two boxes that face each other, fading with the gap.
WITH ends AS (
    SELECT tracklet, shot, start_s, end_s, min(frame) AS first_frame, max(frame) AS last_frame,
        arg_min({x1: x1, y1: y1, x2: x2, y2: y2}, frame) AS first_box,
        arg_max({x1: x1, y1: y1, x2: x2, y2: y2}, frame) AS last_box
    FROM em_tracklets
    JOIN proposals USING (tracklet_id)
    GROUP BY ALL
),
-- Joining on slots of time keeps a long shot from costing the square of its tracklets.
slots AS (SELECT *, floor(end_s / $most_gap_s) + unnest([-1, 0, 1]) AS slot FROM ends)
SELECT a.tracklet AS before, b.tracklet AS after,
    box_iou(
        a.last_box.x1, a.last_box.y1, a.last_box.x2, a.last_box.y2,
        b.first_box.x1, b.first_box.y1, b.first_box.x2, b.first_box.y2
    ) * (1 - greatest(b.start_s - a.end_s, 0) / $most_gap_s) AS consistency
FROM slots a
JOIN ends b ON b.shot = a.shot AND floor(b.start_s / $most_gap_s) = a.slot
WHERE b.first_frame > a.last_frame AND consistency > 0
ORDER BY before, after
