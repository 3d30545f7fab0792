-- One row per tracklet of a run's categories at one iteration.
SELECT c.category_id, tracklet_id, t.video_id, t.start_s, t.end_s
FROM history.clusters c
JOIN tracklets t USING (tracklet_id)
WHERE c.run_id = $run_id AND c.iteration = $iteration;
