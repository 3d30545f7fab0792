-- One row per asked track, with its tracklets.
SELECT track_id, list(tracklet_id) AS tracklet_ids
FROM history.labels
WHERE run_id = $em_run AND iteration = $iteration AND track_id IN (SELECT unnest($track_ids::BIGINT[]))
GROUP BY track_id
