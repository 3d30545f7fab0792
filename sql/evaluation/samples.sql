-- One row per sampled frame.
SELECT video_id, frame FROM frames;
