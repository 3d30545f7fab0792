-- One row per tag that the detector's tracks have given bags in at least $videos videos: the videos with that tag, and
-- the shots that have a confident track of it.
WITH shots AS (
    SELECT label, list(DISTINCT shot_id) AS tracked_shots
    FROM labels
    SEMI JOIN last_iterations USING (run_id, iteration)
    JOIN tracklets USING (tracklet_id, video_id)
    WHERE score >= $track_score AND source = 'detector'
    GROUP BY label
)
SELECT label, list(video_id ORDER BY video_id) AS hinted, any_value(tracked_shots)
FROM tags
JOIN shots USING (label)
WHERE label IN (
    SELECT label FROM known_bags WHERE track_id IS NOT NULL GROUP BY label HAVING count(DISTINCT video_id) >= $videos
)
GROUP BY label
