-- One row per video.
SELECT video_id, name, path, width, height, fps, frame_count FROM videos ORDER BY name, video_id;
