-- One row per row of {table} in the videos $video_ids, with its vector.
SELECT video_id, {key}::BIGINT AS key, {column} AS vector
FROM {table}
WHERE video_id IN (SELECT unnest($video_ids)) AND {column} IS NOT NULL
