-- One row per run of the EM, with its last iteration. `clusters` counts too, as an iteration may name nothing.
SELECT run_id, max(iteration) AS iteration
FROM (SELECT run_id, iteration FROM {schema}.labels UNION ALL SELECT run_id, iteration FROM {schema}.clusters)
GROUP BY run_id
