"""Which of a narration's nouns are tried on the detector's boxes."""

import duckdb

from lakeapp.sql import query

TABLES = """
    CREATE TABLE narrated_videos AS SELECT 1 AS video_id;
    CREATE TABLE regions AS SELECT 1 AS video_id, 7 AS tracklet_id, 0 AS frame;
    CREATE TABLE proposals AS FROM regions;
    CREATE TABLE tracklets AS SELECT video_id, tracklet_id, 0 AS start_s, 9 AS end_s FROM regions;
    CREATE TABLE figure_labels AS SELECT *, 'wolf' AS label, 2 AS iteration, 0.9 AS score FROM tracklets;
    CREATE TABLE tags (video_id INT, label TEXT);
    CREATE TABLE caption_keywords (video_id INT, keyword TEXT);
    CREATE TABLE judged_regions (video_id INT, frame INT, label TEXT);
    CREATE TABLE keywords (video_id INT, keyword TEXT, head TEXT, via TEXT, start_s INT, end_s INT);
"""


def test_a_noun_must_be_said_twice_and_be_no_kind_of_what_the_em_named():
    with duckdb.connect() as db:
        db.execute(TABLES)
        for keyword in ["grey wolf", "grey wolf", "wolf", "wolf", "red kettle", "red kettle", "sledge"]:
            db.execute("INSERT INTO keywords VALUES (1, ?, ?, 'noun', 1, 2)", [keyword, keyword.split()[-1]])
        claims = db.sql(query("regions/claims")).fetchall()
    assert [(label, kind) for label, *_, kind in claims] == [("red kettle", "mention"), ("wolf", "narration")]
