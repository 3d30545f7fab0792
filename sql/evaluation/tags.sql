-- One row per video and label that it is tagged with.
SELECT DISTINCT video_id, label FROM tags;
