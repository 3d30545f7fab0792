-- What is said and written about a video.

-- One row per spoken line.
CREATE TABLE cues (
    cue_id BIGINT, video_id BIGINT, start_s DOUBLE, end_s DOUBLE, text VARCHAR, language VARCHAR
);

-- One row per mention. `keyword` keeps compounds ("snow leopard") and `head` is its head noun ("leopard").
-- `score` ranks a video's head nouns: tf-idf, weighted by how much the noun is a countable thing that acts. `via` is
-- 'noun', 'sound' (no cue), or what stood for the keyword: a 'pronoun', a 'name' or a 'member' ("the cub"). The
-- mention's words are the characters `start_char` up to, not including, `end_char` of its cue.
CREATE TABLE keywords (
    keyword_id BIGINT, cue_id BIGINT, video_id BIGINT, keyword VARCHAR, head VARCHAR, via VARCHAR, score FLOAT,
    start_s DOUBLE, end_s DOUBLE, start_char INTEGER, end_char INTEGER
);

-- One row per video and tag. `tag` is as written and `label` is its lower-case, singular form.
CREATE TABLE tags (video_id BIGINT, tag VARCHAR, label VARCHAR);
