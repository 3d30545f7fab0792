-- One row per data file, with the videos hidden in it as JSON (SQLite).
SELECT
    file_id, path, table_name, run_id, videos, bytes, checksum,
    (SELECT json_group_array(video_id) FROM parts INDEXED BY hidden_parts WHERE parts.file_id = files.file_id AND hidden)
FROM files
WHERE index_name IS NULL
ORDER BY file_id
