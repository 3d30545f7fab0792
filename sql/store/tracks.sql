-- One row per named track at its run's last iteration. Its score is the mean over its tracklets.
SELECT
    run_id, track_id, video_id, label, avg(score)::FLOAT AS score, min(start_s) AS start_s, max(end_s) AS end_s,
    count(*) AS tracklet_count
FROM {schema}.labels
SEMI JOIN {schema}.last_iterations USING (run_id, iteration)
GROUP BY run_id, track_id, video_id, label
