-- One row per proposal, with its tracklet's range and its rank on its frame.
SELECT p.video_id, p.frame, tracklet_id, t.start_frame, t.end_frame, x1::DOUBLE AS x1, y1::DOUBLE AS y1,
    x2::DOUBLE AS x2, y2::DOUBLE AS y2,
    row_number() OVER (PARTITION BY p.video_id, p.frame ORDER BY p.objectness DESC, x1, y1, x2, y2) AS rank
FROM proposals p
JOIN tracklets t USING (tracklet_id);
