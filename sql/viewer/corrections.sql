-- One row per correction, newest first, with its largest box as a cover.
SELECT
    correction_id, any_value(created_at) AS created_at, min(kind) AS kind, any_value(verdict) AS verdict,
    mode(label) AS label, mode(old_label) AS old_label, count(*) AS boxes,
    arg_max({video_id: video_id, frame: frame, x1: x1, y1: y1, x2: x2, y2: y2}, (x2 - x1) * (y2 - y1)) AS cover,
    count(*) OVER () AS total
FROM corrections
GROUP BY correction_id
ORDER BY correction_id DESC
LIMIT $limit OFFSET $offset
