-- One row per asked moment that is in the lake: the sampled frame nearest to its frame or its time, and its shot.
WITH asked AS (
    SELECT unnest($video_ids::BIGINT[]) AS video_id, unnest($frames::BIGINT[]) AS asked_frame,
        unnest($times_s::DOUBLE[]) AS asked_s, generate_subscripts($video_ids::BIGINT[], 1) - 1 AS position
),
nearest AS (
    SELECT position, video_id,
        arg_min(
            {frame: frame, time_s: time_s, shot_id: shot_id},
            coalesce(abs(frame - asked_frame), abs(time_s - asked_s), frame)
        ) AS sample
    FROM frames
    JOIN asked USING (video_id)
    GROUP BY position, video_id
)
SELECT position, n.video_id, sample.frame, sample.time_s, s.start_frame, s.end_frame, s.start_s, s.end_s
FROM nearest n
JOIN shots s ON s.shot_id = sample.shot_id
