-- What the segment learner learns from tags.

-- One row per segment and class.
CREATE TABLE segment_scores (run_id BIGINT, segment_id BIGINT, video_id BIGINT, label VARCHAR, score FLOAT);

-- One row per sampled frame and object. `rle` is COCO's compressed counts at the video's size, and x1..y2 its box.
CREATE TABLE masks (
    run_id BIGINT, video_id BIGINT, frame INTEGER, label VARCHAR, score FLOAT, track_id BIGINT, rle VARCHAR,
    x1 FLOAT, y1 FLOAT, x2 FLOAT, y2 FLOAT
);
