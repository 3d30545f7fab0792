-- One row: the JPEG of a sampled frame.
SELECT image FROM frames WHERE video_id = $video AND frame = $frame
