-- One row per video, with all that is said in it.
SELECT video_id, fps, coalesce(string_agg(text, ' '), '') AS text FROM videos LEFT JOIN cues USING (video_id) GROUP BY ALL;
