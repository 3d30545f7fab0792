-- One row per wanted frame of one video, with its stored JPEG.
SELECT frame, image FROM frames WHERE video_id = $video_id AND frame IN (SELECT unnest($frames)) ORDER BY frame;
