-- One row per video whose name, or one of whose tags, holds some text.
SELECT video_id, name, duration_s, status, count(*) OVER () AS total
FROM videos
WHERE video_id = coalesce($video, video_id) AND (
    contains(lower(name), lower($matching))
    OR video_id IN (SELECT video_id FROM tags WHERE contains(lower(tag), lower($matching)))
)
ORDER BY name, video_id
LIMIT $limit OFFSET $offset
