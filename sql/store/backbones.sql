-- One row per version of the backbone that made some video's vectors, with what to call it (SQLite).
SELECT version, trim(coalesce(min(name), '') || ' ' || version)
FROM (SELECT json_extract(notes, '$.backbone') AS version, json_extract(notes, '$.backbone_name') AS name FROM contents)
WHERE version IS NOT NULL
GROUP BY version
