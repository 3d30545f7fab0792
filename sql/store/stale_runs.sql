-- One row per run that learned from a version of some video's stage that is no longer in the lake (SQLite).
SELECT DISTINCT run_inputs.run_id
FROM run_inputs
JOIN redone ON redone.stage = run_inputs.stage
    AND redone.since <= run_inputs.generation AND run_inputs.generation < redone.until
JOIN stages ON stages.video_id = redone.video_id AND stages.stage = redone.stage
WHERE stages.fingerprint != redone.fingerprint
