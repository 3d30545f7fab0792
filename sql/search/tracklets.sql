-- One row per tracklet, as a filter sees it and a hit shows it. `label` is the last iteration's, as corrected.
SELECT
    t.tracklet_id, CASE WHEN v.verdict IS NULL THEN l.label ELSE v.label END AS label, videos.name, t.start_s, t.end_s,
    t.* EXCLUDE (tracklet_id, start_s, end_s, embedding)
FROM tracklets t
JOIN videos USING (video_id)
LEFT JOIN (FROM labels SEMI JOIN last_iterations USING (run_id, iteration)) l ON l.tracklet_id = t.tracklet_id
LEFT JOIN verdicts v ON v.tracklet_id = t.tracklet_id
