-- One row per named tracklet of one iteration, best first. Users' verdicts drop, rename and add tracklets.
SELECT
    coalesce(verdicts.label, found.label) AS label,
    if(verdicts.label IS NULL, found.score, 1)::FLOAT AS score,
    videos.name, tracklets.start_s, tracklets.end_s, tracklet_id,
    coalesce(found.track_id, tracklet_id) AS track_id, video_id, $iteration::INTEGER AS iteration
FROM (FROM labels WHERE iteration = $iteration) AS found
FULL JOIN verdicts USING (video_id, tracklet_id)
JOIN tracklets USING (video_id, tracklet_id)
JOIN videos USING (video_id)
WHERE verdicts.verdict IS DISTINCT FROM 'reject' AND ($label IS NULL OR coalesce(verdicts.label, found.label) = $label)
ORDER BY 2 DESC, tracklet_id
