-- One row per named tracklet of one iteration (by default the last), best first.
SELECT
    labels.label, labels.score, videos.name, labels.start_s, labels.end_s, labels.tracklet_id, labels.track_id,
    labels.video_id, labels.iteration
FROM labels
JOIN videos USING (video_id)
WHERE labels.iteration = coalesce($iteration, (SELECT iteration FROM last_iterations))
    AND ($label IS NULL OR labels.label = $label)
ORDER BY labels.score DESC, labels.tracklet_id
