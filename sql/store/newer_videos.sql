-- One row: how many videos were added, or changed in a stage that a run reads, since that run read the lake (SQLite).
SELECT count(DISTINCT stages.video_id)
FROM stages
JOIN run_inputs USING (stage)
WHERE run_inputs.run_id = ? AND stages.generation > run_inputs.generation
