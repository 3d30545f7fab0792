-- One row per tracklet of a track, or of a cluster.
SELECT tracklet_id FROM history.labels WHERE run_id = $em_run AND iteration = $iteration AND track_id = $track
UNION
SELECT tracklet_id FROM history.clusters WHERE run_id = $em_run AND iteration = $iteration AND category_id = $cluster
