-- One row per box of some tracklets and stretches of masks, with the frames that it stands for.
-- `name` is what the user sees it called. Masks keep the learner's label as `old_label`, as they are found by it.
WITH named AS (
    SELECT tracklet_id, label FROM history.labels WHERE run_id = $em_run AND iteration = $iteration
),
stretches AS (
    SELECT unnest(stretch)
    FROM unnest($masks::STRUCT(video_id BIGINT, label VARCHAR, start_frame BIGINT, end_frame BIGINT)[]) t(stretch)
),
boxes AS (
    SELECT $tracklet_kind AS kind, p.tracklet_id, p.video_id, p.frame, p.x1, p.y1, p.x2, p.y2,
        coalesce(v.label, v.old_label, n.label) AS name, name AS old_label
    FROM proposals p
    SEMI JOIN (SELECT unnest($tracklets::BIGINT[]) AS tracklet_id) USING (tracklet_id)
    LEFT JOIN named n USING (tracklet_id)
    LEFT JOIN verdicts v USING (tracklet_id)
    UNION ALL
    SELECT 'masks', NULL, m.video_id, m.frame, m.x1, m.y1, m.x2, m.y2, coalesce(v.label, m.label), m.label
    FROM history.masks m
    SEMI JOIN stretches s
        ON s.video_id = m.video_id AND s.label = m.label AND m.frame BETWEEN s.start_frame AND s.end_frame
    LEFT JOIN (FROM mask_verdicts WHERE len($masks) > 0) v -- The condition saves matching them for a track.
        ON (v.run_id, v.video_id, v.frame, v.old_label, v.x1, v.y1, v.x2, v.y2)
        = (m.run_id, m.video_id, m.frame, m.label, m.x1, m.y1, m.x2, m.y2)
    WHERE m.run_id = $mask_run
),
-- A sample stands for the frames halfway to its neighbours, or up to the cut.
samples AS (
    SELECT f.video_id, f.frame,
        coalesce((lag(f.frame) OVER shot + f.frame) // 2 + 1, s.start_frame) AS start_frame,
        coalesce((f.frame + lead(f.frame) OVER shot) // 2, s.end_frame) AS end_frame
    FROM frames f
    JOIN shots s USING (video_id, shot_id)
    WHERE f.video_id IN (SELECT video_id FROM boxes)
    WINDOW shot AS (PARTITION BY f.shot_id ORDER BY f.frame)
)
SELECT * EXCLUDE (name), $verdict AS verdict, if($verdict = 'accept', name, $label::VARCHAR) AS label
FROM boxes
JOIN samples USING (video_id, frame)
ORDER BY video_id, frame, x1, y1
