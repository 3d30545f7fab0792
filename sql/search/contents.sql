-- One row per video with rows in the table :table, with their number and the commit that made them. For the catalog.
SELECT parts.video_id, sum(parts.rows), stages.generation
FROM files
CROSS JOIN parts USING (file_id)
JOIN stages ON stages.video_id = parts.video_id AND stages.stage = :stage
WHERE files.table_name = :table AND NOT parts.hidden
GROUP BY parts.video_id
