-- One row per file of the index :index, oldest first, with a JSON list of its videos. For the catalog.
SELECT path, index_name, rows, bytes, (SELECT json_group_array(video_id) FROM parts WHERE file_id = files.file_id)
FROM files
WHERE table_name = :index
ORDER BY file_id
