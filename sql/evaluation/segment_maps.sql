-- One row per sampled frame, with its map of segments.
SELECT * FROM segment_maps SEMI JOIN frames USING (video_id, frame);
