-- One row per video with this id, name or path.
SELECT video_id FROM videos WHERE $video IN (video_id::VARCHAR, name, path) OR path = $path ORDER BY 1
