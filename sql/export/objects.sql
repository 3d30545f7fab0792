-- One row per object on a sampled frame: a track's box, a tag's mask, or both where they show the same thing.
-- Corrections are applied. `label` is null for a tracklet that nothing names, and `old_label` is the learner's.
-- A row stands for start_frame..end_frame, halfway to the samples beside it.
WITH named AS (
    SELECT tracklet_id, track_id, label, max(score) OVER (PARTITION BY track_id, label) AS score
    FROM query_table($labels)
    WHERE iteration = $iteration
),
boxes AS MATERIALIZED (
    SELECT row_number() OVER () AS box_id, p.video_id, p.frame, p.tracklet_id,
        CASE WHEN coalesce(v.label, n.label) IS NOT NULL THEN coalesce(n.track_id, p.tracklet_id) END AS track_id,
        n.label AS old_label, coalesce(v.label, n.label) AS label,
        CASE WHEN v.label IS NULL THEN coalesce(n.score, p.objectness) ELSE 1 END AS score,
        v.verdict IS NOT DISTINCT FROM 'reject' AS rejected, coalesce(v.correction_id, -1) AS correction_id,
        p.x1, p.y1, p.x2, p.y2
    FROM proposals p
    LEFT JOIN named n USING (tracklet_id)
    LEFT JOIN verdicts v USING (tracklet_id)
),
outlines AS MATERIALIZED (
    SELECT row_number() OVER () AS mask_id, m.video_id, m.frame, m.track_id,
        m.label AS old_label, coalesce(v.label, m.label) AS label,
        CASE WHEN v.label IS NULL THEN m.score ELSE 1 END AS score, coalesce(v.correction_id, -1) AS correction_id,
        m.x1, m.y1, m.x2, m.y2, m.rle
    FROM query_table($masks) m
    LEFT JOIN mask_verdicts v
        ON (v.run_id, v.video_id, v.frame, v.old_label, v.x1, v.y1, v.x2, v.y2)
         = (m.run_id, m.video_id, m.frame, m.label, m.x1, m.y1, m.x2, m.y2)
    WHERE v.verdict IS DISTINCT FROM 'reject'
),
-- Geometry decides as well as ids, because the masks may come from another run or iteration than the tracks.
candidates AS (
    SELECT box_id, mask_id, coalesce(b.track_id = m.track_id, false) AS same_track,
        coalesce(b.label = m.label OR b.old_label = m.old_label, false) AS same_name,
        box_iou(b.x1, b.y1, b.x2, b.y2, m.x1, m.y1, m.x2, m.y2) AS iou, b.tracklet_id, m.score, m.rle
    FROM boxes b
    JOIN outlines m USING (video_id, frame)
    WHERE (iou >= 0.5 OR same_track AND iou > 0)
        AND (same_name OR b.old_label IS NULL OR b.correction_id >= 0 AND NOT b.rejected)
        AND NOT (b.rejected AND m.correction_id > b.correction_id)
),
chosen AS (
    SELECT DISTINCT ON (mask_id) * FROM candidates
    ORDER BY mask_id, same_track DESC, same_name DESC, iou DESC, tracklet_id
),
pairs AS (
    SELECT DISTINCT ON (box_id) box_id, mask_id FROM chosen
    ORDER BY box_id, same_track DESC, same_name DESC, iou DESC, score DESC, rle
),
merged AS MATERIALIZED (
    SELECT row_number() OVER () AS object_id,
        coalesce(b.video_id, m.video_id) AS video_id, coalesce(b.frame, m.frame) AS frame, b.tracklet_id,
        coalesce(b.track_id, m.track_id) AS track_id, coalesce(b.old_label, m.old_label) AS old_label,
        CASE WHEN m.correction_id > b.correction_id THEN m.label ELSE coalesce(b.label, m.label) END AS label,
        CASE WHEN b.label IS NULL THEN coalesce(m.score, b.score) ELSE greatest(b.score, m.score) END AS score,
        -- A sure track does not vouch for a doubtful mask, and then keeps its own box.
        m.mask_id IS NOT NULL AND (m.score >= $min_score::FLOAT OR b.label IS NULL) AS masked,
        if(masked, m.x1, b.x1) AS x1, if(masked, m.y1, b.y1) AS y1,
        if(masked, m.x2, b.x2) AS x2, if(masked, m.y2, b.y2) AS y2, if(masked, m.rle, NULL) AS rle
    FROM boxes b
    LEFT JOIN pairs USING (box_id)
    FULL JOIN outlines m USING (mask_id)
    WHERE b.rejected IS NOT true
),
-- A mask may still repeat another object: under another name, as a part of it, or around two of them.
repeats AS (
    SELECT a.object_id
    FROM merged a
    JOIN merged b USING (video_id, frame)
    WHERE a.label IS NOT NULL AND b.label IS NOT NULL
        AND (a.tracklet_id IS NULL OR a.track_id IS NULL OR b.tracklet_id IS NULL OR b.track_id IS NULL)
        AND (b.score, coalesce(b.track_id, -1), b.label, b.x1) > (a.score, coalesce(a.track_id, -1), a.label, a.x1)
        AND (
            box_iou(a.x1, a.y1, a.x2, a.y2, b.x1, b.y1, b.x2, b.y2) >= 0.7
            OR a.label = b.label AND (a.rle IS NULL OR b.rle IS NULL)
                AND greatest(least(a.x2, b.x2) - greatest(a.x1, b.x1), 0)
                    * greatest(least(a.y2, b.y2) - greatest(a.y1, b.y1), 0)
                    >= 0.7 * least((a.x2 - a.x1) * (a.y2 - a.y1), (b.x2 - b.x1) * (b.y2 - b.y1))
        )
),
samples AS (
    SELECT f.video_id, f.frame, f.time_s, f.shot_id, s.start_frame AS shot_start_frame,
        coalesce((lag(f.frame) OVER in_shot + f.frame) // 2 + 1, s.start_frame) AS start_frame,
        coalesce((lead(f.frame) OVER in_shot + f.frame) // 2, s.end_frame) AS end_frame
    FROM frames f
    JOIN shots s USING (shot_id)
    WINDOW in_shot AS (PARTITION BY f.shot_id ORDER BY f.frame)
),
placed AS (
    SELECT o.* EXCLUDE (object_id, masked) REPLACE (
            greatest(x1, 0) AS x1, greatest(y1, 0) AS y1, least(x2, v.width) AS x2, least(y2, v.height) AS y2
        ),
        s.* EXCLUDE (video_id, frame), v.name, v.width, v.height
    FROM merged o
    ANTI JOIN repeats USING (object_id)
    JOIN samples s USING (video_id, frame)
    JOIN videos v USING (video_id)
)
SELECT * FROM placed
WHERE x2 > x1 AND y2 > y1
ORDER BY name, video_id, frame, label, x1, y1, x2, y2, tracklet_id;
