-- What users' corrections say about today's tracklets and masks. A correction holds boxes, not ids, so it is matched
-- anew to whatever lies under those boxes. The newest one that matches wins.
-- Joining on blocks of 16 frames keeps a box from being compared with every other box of its video.

-- One row per corrected tracklet. `label` is null for 'reject', and `old_label` is the name that it had then.
CREATE VIEW verdicts AS
WITH anchors AS (
    SELECT *, unnest(range(start_frame // 16, end_frame // 16 + 1)) AS block FROM corrections WHERE kind <> 'masks'
),
pairs AS (
    SELECT p.tracklet_id, p.video_id, p.frame, a.correction_id, a.verdict, a.label, a.old_label,
        box_iou(p.x1, p.y1, p.x2, p.y2, a.x1, a.y1, a.x2, a.y2) AS iou,
        -- A box speaks for one object only, however close its neighbour stands.
        iou >= 0.5 AND iou = max(iou) OVER (
            PARTITION BY a.correction_id, p.video_id, p.frame, a.x1, a.y1, a.x2, a.y2
        ) AS same_object
    FROM proposals p
    JOIN anchors a ON a.video_id = p.video_id AND a.block = p.frame // 16
        AND p.frame BETWEEN a.start_frame AND a.end_frame
),
matches AS (
    SELECT tracklet_id, video_id, any_value(verdict) AS verdict, arg_max_null(label, iou) AS label,
        correction_id, arg_max_null(old_label, iou) AS old_label
    FROM pairs
    GROUP BY tracklet_id, video_id, correction_id
    HAVING 2 * count(DISTINCT frame) FILTER (same_object) >= count(DISTINCT frame)
)
SELECT DISTINCT ON (tracklet_id) * FROM matches ORDER BY tracklet_id, correction_id DESC;

-- One row per corrected row of `masks` or `predicted.masks`, which the columns up to y2 identify.
CREATE VIEW mask_verdicts AS
WITH found AS NOT MATERIALIZED (
    SELECT run_id, video_id, frame, label AS old_label, x1, y1, x2, y2, track_id FROM masks
    UNION ALL
    SELECT run_id, video_id, frame, label, x1, y1, x2, y2, track_id FROM predicted.masks
),
anchors AS (
    SELECT *, unnest(range(start_frame // 16, end_frame // 16 + 1)) AS block FROM corrections WHERE kind = 'masks'
),
-- Two tags may claim one object, so a rejection holds for the rejected label alone.
by_box AS (
    SELECT m.*, a.verdict, a.label, a.correction_id
    FROM found m
    JOIN anchors a ON a.video_id = m.video_id AND a.block = m.frame // 16
        AND m.frame BETWEEN a.start_frame AND a.end_frame
    WHERE box_iou(m.x1, m.y1, m.x2, m.y2, a.x1, a.y1, a.x2, a.y2) >= 0.5
        AND (a.verdict <> 'reject' OR a.old_label = m.old_label)
    QUALIFY rank() OVER (
        PARTITION BY m.run_id, a.correction_id, m.video_id, m.frame, a.x1, a.y1, a.x2, a.y2
        ORDER BY m.old_label = a.old_label DESC, box_iou(m.x1, m.y1, m.x2, m.y2, a.x1, a.y1, a.x2, a.y2) DESC
    ) = 1
),
-- Any run's track counts, as the masks may be older than the newest labels.
by_track AS (
    SELECT DISTINCT m.*, v.verdict, v.label, v.correction_id
    FROM verdicts v
    JOIN proposals p USING (tracklet_id)
    JOIN history.labels l USING (tracklet_id)
    JOIN found m ON m.track_id = l.track_id AND m.video_id = p.video_id AND m.frame = p.frame
)
SELECT DISTINCT ON (run_id, video_id, frame, old_label, x1, y1, x2, y2) * EXCLUDE (track_id)
FROM (FROM by_box UNION ALL FROM by_track)
ORDER BY correction_id DESC;
