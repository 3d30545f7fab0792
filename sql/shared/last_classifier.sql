-- One row if the newest run of $learner is not stale, and has a row of `classifiers` with this $name.
SELECT run_id, weights FROM classifiers JOIN runs USING (run_id) WHERE learner = $learner AND name = $name AND NOT stale
