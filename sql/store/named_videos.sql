-- One row per video that has this id, name, file name or path; or, failing that, the failure at this path (SQLite).
WITH found AS (
    SELECT 'video', video_id, path
    FROM videos
    WHERE video_id = :id OR name = :name OR substr(path, -length(:name) - 1) = '/' || :name
        OR path IN (:path, :real_path)
        OR video_id IN (SELECT video_id FROM sources WHERE path IN (:raw_path, :raw_real_path))
)
SELECT * FROM found
UNION ALL
SELECT 'failure', NULL, path FROM failures WHERE path IN (:path, :real_path) AND NOT EXISTS (SELECT 1 FROM found)
ORDER BY 3, 2
