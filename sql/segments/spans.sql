-- One row per run of at most $frames sampled frames of a segmented video. A video's spans cover all its frames.
WITH numbered AS (
    SELECT video_id, frame, (row_number() OVER (PARTITION BY video_id ORDER BY frame) - 1) // $frames AS part
    FROM frames
    SEMI JOIN segment_maps USING (video_id, frame)
    WHERE coalesce(list_contains($only::BIGINT[], video_id), true)
)
SELECT video_id, if(part = 0, 0, min(frame)) AS first_frame,
    coalesce(lead(min(frame)) OVER (PARTITION BY video_id ORDER BY part) - 1, 2147483647) AS last_frame,
    count(*) AS frames
FROM numbered
GROUP BY video_id, part
ORDER BY video_id, part
