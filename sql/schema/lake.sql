-- The lake's own records.

-- One row per video. `name` is the file's name without its suffix, and `status` is 'ok' or 'partial'.
CREATE TABLE videos (
    video_id BIGINT, name VARCHAR, path VARCHAR, width INTEGER, height INTEGER, fps DOUBLE, frame_count INTEGER,
    duration_s DOUBLE, status VARCHAR
);

-- One row per refused file.
CREATE TABLE failures (path VARCHAR, reason VARCHAR);

-- One row per training or prediction run. `settings` and `models` are JSON.
CREATE TABLE runs (
    run_id BIGINT, parent_run_id BIGINT, learner VARCHAR, status VARCHAR, finished_at TIMESTAMP, seed BIGINT,
    settings VARCHAR, models VARCHAR, video_ids BIGINT[]
);

-- One row per classifier of a run, in the safetensors format.
CREATE TABLE classifiers (run_id BIGINT, name VARCHAR, weights BLOB);

-- One row per box that a user judged. A verdict on a track or a cluster has several rows with one `correction_id`.
-- `verdict` is 'accept', 'reject' or 'rename'. The box anchors it, so that it outlives ids.
CREATE TABLE corrections (
    correction_id BIGINT, created_at TIMESTAMP, video_id BIGINT, frame INTEGER,
    x1 FLOAT, y1 FLOAT, x2 FLOAT, y2 FLOAT, verdict VARCHAR, label VARCHAR
);

-- One row per figure that `lake eval` measured.
CREATE TABLE metrics (run_id BIGINT, iteration INTEGER, label VARCHAR, metric VARCHAR, value DOUBLE);
