-- Spatiotemporal segments, made from the same decode as the pictures.

-- One row per segment. Level 0 is the finest; `parent_id` is the segment one level up that holds this one.
-- `area` is the mean share of the picture that it covers, and `objectness` its mean `frames.foreground`.
-- Its frame range is that of the rows of `segment_maps` that it is in, one or more of which is a sampled frame.
CREATE TABLE segments (
    segment_id BIGINT, video_id BIGINT, shot_id BIGINT, level INTEGER, parent_id BIGINT,
    start_frame INTEGER, end_frame INTEGER, area FLOAT, objectness FLOAT
);

-- One row per segment: the five features of Hartmann et al., and the backbone's tokens pooled over it.
-- Each histogram sums to 1, and `backbone` has length 1.
CREATE TABLE segment_features (
    segment_id BIGINT, video_id BIGINT,
    rgb FLOAT[], lbp FLOAT[], flow FLOAT[], shape FLOAT[], sift FLOAT[], backbone FLOAT[]
);

-- One row per segmented frame. `map` is a grey PNG that covers the box x1..y2 of the picture, and a pixel's value
-- plus `first_segment_id` is its level-0 segment.
CREATE TABLE segment_maps (
    video_id BIGINT, frame INTEGER, first_segment_id BIGINT, x1 FLOAT, y1 FLOAT, x2 FLOAT, y2 FLOAT, map BLOB
);
