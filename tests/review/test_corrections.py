"""Verdicts hold on to boxes, so they outlive ids."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lakeapp.cli import main
from lakeapp.core.errors import LakeError
from tests.support.synthetic import add_run, add_video, em_rows, make_lake, small_lake, video_rows

LEFT, RIGHT = (0.0, 60.0, 288.0, 300.0), (320.0, 60.0, 608.0, 300.0)


@pytest.fixture
def lake(tmp_path):
    return small_lake(tmp_path / "lake")


def verdicts(lake):
    return {tracklet: rest for tracklet, *rest in lake.sql("SELECT tracklet_id, verdict, label FROM verdicts").rows()}


def mask_verdicts(lake):
    return lake.sql("SELECT frame, old_label, verdict, label FROM mask_verdicts ORDER BY ALL").rows()


def mask_rows(label, box, frames=(0, 25, 50, 75), video_id=1, track_id=None):
    corners = dict(zip(("x1", "y1", "x2", "y2"), box, strict=True))
    row = {"video_id": video_id, "label": label, "score": 0.5, "track_id": track_id, "rle": ""} | corners
    return [row | {"frame": frame} for frame in frames]


def redo(lake, frames, boxes_by_tracklet):
    """Ingest video 1 again, with other samples, boxes and ids."""
    rows = video_rows(1)
    span = {"shot_id": 1000, "start_frame": 0, "end_frame": 99, "start_s": 0.0, "end_s": 4.0}
    rows["frames"] = [{"frame": frame, "time_s": frame / 25, "shot_id": 1000} for frame in frames]
    rows["tracklets"] = [span | {"tracklet_id": tracklet} for tracklet in boxes_by_tracklet]
    rows["proposals"] = [
        {"frame": frame, "tracklet_id": tracklet} | dict(zip(("x1", "y1", "x2", "y2"), box, strict=True))
        for tracklet, box in boxes_by_tracklet.items()
        for frame in frames
    ]
    add_video(lake, 1, fingerprint="second", **rows)


def test_the_three_verdicts(lake):
    lake.correct("accept", track=1000)
    lake.correct("reject", track=2000)
    lake.correct("rename", track=3000, label=" Polar  Bears ")
    assert verdicts(lake) == {1000: ["accept", "tiger"], 2000: ["reject", None], 3000: ["rename", "polar bear"]}


def test_a_track_takes_all_its_tracklets_and_a_cluster_all_its_members(lake):
    rows = em_rows({1: "tiger", 2: "tiger", 3: "bear"})
    rows["labels"].append(rows["labels"][-3] | {"tracklet_id": 1001})
    add_run(lake, **rows)
    lake.correct("reject", track=1000)
    assert set(verdicts(lake)) == {1000, 1001}
    lake.correct("rename", cluster=0, label="rock")
    rejected = {number: ["reject", None] for number in (1000, 1001)}
    assert verdicts(lake) == rejected | {number: ["rename", "rock"] for number in (2001, 3001)}
    lake.undo()
    assert verdicts(lake) == rejected


def test_accepting_a_cluster_gives_each_member_its_own_name(lake):
    rows = em_rows({1: "tiger", 2: "bear"})
    add_run(lake, labels=rows["labels"], clusters=[row | {"category_id": 1} for row in rows["clusters"]])
    lake.correct("accept", cluster=1)
    assert verdicts(lake) == {1000: ["accept", "tiger"], 2000: ["accept", "bear"]}


def test_accept_keeps_the_name_that_the_user_saw(lake):
    lake.correct("rename", track=1000, label="lion")
    lake.correct("accept", track=1000)
    lake.correct("reject", track=2000)
    add_run(lake, **em_rows({1: "goat"}))
    lake.correct("accept", track=2000)
    assert verdicts(lake) == {1000: ["accept", "lion"], 2000: ["accept", "tiger"]}


@settings(max_examples=4, deadline=None, derandomize=True)
@given(st.lists(st.tuples(st.sampled_from([1000, 1001]), st.sampled_from(["ant", "bee", None])), max_size=4), st.data())
def test_the_newest_standing_verdict_wins(tmp_path_factory, steps, data):
    lake = small_lake(tmp_path_factory.mktemp("order") / "lake", ["tiger"])
    standing = {}
    for track, label in steps:
        verdict = "rename" if label else "reject"
        standing[lake.correct(verdict, track=track, label=label)] = (track, [verdict, label])
        if data.draw(st.booleans()):
            del standing[lake.undo(data.draw(st.sampled_from(sorted(standing))))]
    assert verdicts(lake) == dict(standing.values())


@pytest.mark.parametrize("frames", [range(0, 100, 25), range(7, 100, 10), [60]])
def test_a_verdict_survives_new_ids_samples_and_boxes(lake, frames):
    lake.correct("rename", track=1000, label="lion")
    redo(lake, frames, {77: RIGHT, 78: np.add(LEFT, 12)})
    assert verdicts(lake) == {78: ["rename", "lion"]}


def test_a_verdict_spares_a_close_neighbour_and_a_different_box(lake):
    lake.correct("reject", track=1000)
    lake.correct("reject", track=1001)
    redo(lake, range(0, 100, 25), {77: LEFT, 78: np.add(LEFT, 10), 79: (320, 60, 400, 140)})
    assert verdicts(lake) == {77: ["reject", None]}


def test_masks_from_tags_are_corrected_by_label_and_frames(lake):
    add_run(lake, "segments", masks=mask_rows("cat", LEFT) + mask_rows("dog", LEFT))
    lake.correct("reject", masks="Cats", video="video1", frames=(20, 50))
    lake.correct("rename", masks="dog", video=1, frames=(75, 75), label="wolf")
    expected = [(25, "cat", "reject", None), (50, "cat", "reject", None), (75, "dog", "rename", "wolf")]
    assert mask_verdicts(lake) == expected
    assert verdicts(lake) == {}
    add_run(
        lake, "segments", masks=mask_rows("cat", np.add(LEFT, 9)) + mask_rows("dog", LEFT) + mask_rows("cat", RIGHT)
    )
    assert mask_verdicts(lake) == expected


def test_a_tracks_masks_follow_it_until_they_get_a_newer_verdict(lake):
    add_run(lake, "segments", masks=mask_rows("tiger", (9, 99, 99, 199), frames=(0, 25), track_id=1000))
    lake.correct("reject", track=1000)
    add_run(lake, **em_rows({2: "tiger"}))
    lake.correct("accept", masks="tiger", video=1, frames=(25, 25))
    assert mask_verdicts(lake) == [(0, "tiger", "reject", None), (25, "tiger", "accept", "tiger")]


def test_predictions_are_corrected_in_a_lake_that_never_trained(tmp_path):
    lake = make_lake(tmp_path / "lake")
    add_video(lake, 1, **video_rows(1))
    add_run(lake, predicted=True, **em_rows({1: "tiger"}))
    add_run(lake, "segments", predicted=True, masks=mask_rows("cat", RIGHT, frames=[0]))
    lake.correct("accept", track=1000)
    lake.correct("reject", masks="cat", video=1)
    assert verdicts(lake) == {1000: ["accept", "tiger"]}
    assert mask_verdicts(lake) == [(0, "cat", "reject", None)]


@pytest.mark.parametrize(
    ("verdict", "options", "said"),
    [
        ("approve", {"track": 1000}, "no verdict"),
        ("reject", {}, "Say what"),
        ("reject", {"track": 1000, "cluster": 1}, "Say what"),
        ("reject", {"track": 5}, "no track"),
        ("reject", {"track": 10**30}, "out of range"),
        ("reject", {"cluster": 99}, "no cluster"),
        ("reject", {"track": 1000, "label": "cat"}, "takes no label"),
        ("reject", {"track": 1000, "video": 1}, "needs neither"),
        ("reject", {"masks": "cat"}, "which video"),
        ("reject", {"masks": "cat", "video": "nowhere"}, "no video"),
        ("reject", {"masks": "cat", "video": 1}, "no masks"),
        ("accept", {"track": 1001}, "no name"),
        ("rename", {"track": 1000}, "new label"),
        ("rename", {"track": 1000, "label": " ?! "}, "new label"),
        ("rename", {"track": 1000, "label": "a\x1b[2Jb"}, "new label"),
    ],
)
def test_mistakes_are_explained_and_store_nothing(lake, verdict, options, said):
    with pytest.raises(LakeError, match=said):
        lake.correct(verdict, **options)
    assert lake.sql("FROM corrections").is_empty()


@pytest.mark.slow
def test_real_corrections_survive_another_sampling_rate_and_teach_the_next_run(own_lake, demo_folder):
    best = "SELECT track_id, video_id, (start_s + end_s) / 2 FROM tracks WHERE label = ? ORDER BY score DESC"
    cup, cat = (own_lake.sql(best, [label]).row(0) for label in ("cup", "cat"))
    own_lake.correct("rename", track=cup[0], label="mug")
    own_lake.correct("reject", track=cat[0])
    (own_lake.path / "lake.toml").write_text("[sampling]\nframes_per_second = 2\n")
    own_lake.ingest(demo_folder)
    own_lake.train("em")
    assert not {cup[0], cat[0]} & set(own_lake.sql("FROM tracklets")["tracklet_id"])
    # A set, as one verdict may reach several tracklets on its object: each source of proposals has its own.
    assert {verdict for verdict, _ in verdicts(own_lake).values()} == {"reject", "rename"}
    shown = "SELECT label FROM tracks WHERE video_id = ? AND ? BETWEEN start_s AND end_s"
    assert "mug" in own_lake.sql(shown, cup[1:])["label"]
    # A rejected box of the detector loses that name, and may keep a faint chance of another.
    rejected = "FROM tracks t JOIN verdicts ON track_id = tracklet_id WHERE verdict = 'reject'"
    assert own_lake.sql(f"{rejected} AND (t.label = old_label OR score >= 0.5)").is_empty()


def test_the_commands(lake, capsys):
    def run(*words):
        return main([*words, "--lake", str(lake.path)])

    add_run(lake, "segments", masks=mask_rows("cat", RIGHT))
    assert run("correct", "rename", "--cluster", "0", "--label", "rock") == 0
    assert run("correct", "reject", "--masks", "cat", "--video", "video1", "--frames", "0-30") == 0
    assert "lake undo 2" in capsys.readouterr().out
    assert (len(verdicts(lake)), len(mask_verdicts(lake))) == (3, 2)
    assert [run("undo", "1"), run("undo", "1"), run("undo"), run("undo")] == [0, 1, 0, 1]
    assert "no correction to undo" in capsys.readouterr().err
    assert lake.sql("FROM corrections").is_empty()


def test_the_command_takes_the_hits_of_a_search(lake):
    hits = lake.search(tracklet=1000, limit=2)["tracklet_id"]
    assert (
        main(["correct", "rename", "--like", "1000", "--limit", "2", "--label", "rock", "--lake", str(lake.path)]) == 0
    )
    assert verdicts(lake) == {hit: ["rename", "rock"] for hit in hits} and len(hits) == 2
