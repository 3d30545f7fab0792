-- One row per segment, as a filter sees it and a hit shows it.
SELECT segments.segment_id, videos.name, segments.* EXCLUDE (segment_id) FROM segments JOIN videos USING (video_id)
