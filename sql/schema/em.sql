-- What the EM learns from narration.

-- One row per named tracklet and iteration. Tracklets that the EM merged share a `track_id`.
CREATE TABLE labels (
    run_id BIGINT, iteration INTEGER, tracklet_id BIGINT, track_id BIGINT, video_id BIGINT, label VARCHAR,
    score FLOAT, start_s DOUBLE, end_s DOUBLE
);

-- One row per tracklet and iteration, named or not.
CREATE TABLE clusters (run_id BIGINT, iteration INTEGER, tracklet_id BIGINT, video_id BIGINT, category_id BIGINT);

-- One row per mention, the tracklet that it is tied to, and iteration.
CREATE TABLE groundings (
    run_id BIGINT, iteration INTEGER, keyword_id BIGINT, tracklet_id BIGINT, video_id BIGINT, keyword VARCHAR,
    score FLOAT
);

-- One row per category, word and iteration: the chance that the word means this category.
CREATE TABLE categories (
    run_id BIGINT, iteration INTEGER, category_id BIGINT, label VARCHAR, keyword VARCHAR, probability FLOAT
);
