-- One row per sampled frame, as a filter sees it and a hit shows it.
SELECT videos.name, frames.frame, frames.time_s, frames.video_id, frames.shot_id FROM frames JOIN videos USING (video_id)
