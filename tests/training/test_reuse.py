"""After a small addition, a run keeps the rest of the last one. After anything is taken back, it keeps nothing."""

import numpy as np
import pytest

from lakeapp.models.em import learn as em
from lakeapp.models.masks.training import LabelTrainer
from lakeapp.models.regions.classifiers import Classifiers
from tests.support.detected import add_clip
from tests.support.synthetic import add_run, column, make_lake
from tests.support.uploads import add_upload, overlap, shot_id


def rows(lake, table, where="true"):
    return lake.sql(f"SELECT * EXCLUDE (run_id) FROM {table} WHERE {where} ORDER BY ALL")


def watch(monkeypatch, owner, name):
    """The first argument of each call, which still goes through."""
    calls, real = [], getattr(owner, name)
    monkeypatch.setattr(owner, name, lambda first, *rest: calls.append(first) or real(first, *rest))
    return calls


def test_a_taught_class_is_found_without_running_the_em_again(own_lake, monkeypatch):
    before = {table: rows(own_lake, table) for table in ("clusters", "categories", "groundings")}
    named, runs = set(column(own_lake, "SELECT label FROM tracks WHERE score >= 0.5")), watch(monkeypatch, em, "train")
    own_lake.teach("spoon")
    own_lake.train("em")
    assert not runs
    assert all(rows(own_lake, table).equals(old) for table, old in before.items())
    assert set(column(own_lake, "SELECT label FROM tracks WHERE score >= 0.5")) == named | {"spoon"}

    own_lake.undo()
    own_lake.train("em")
    assert runs
    assert set(column(own_lake, "SELECT label FROM tracks WHERE score >= 0.5")) == named


def test_a_correction_refits_its_own_class_alone(tmp_path):
    def weights():
        stored = Classifiers.from_bytes(column(lake, "SELECT weights FROM classifiers")[0])[0]
        return dict(zip(stored.labels, stored.weights[-1], strict=True))

    lake = make_lake(tmp_path / "lake")
    for video_id in range(1, 21):
        kind = ["zorblat", "quenk"][video_id % 2]
        add_clip(lake, video_id, ["handler", kind], tags=[kind])
    lake.train("em", prior=False)
    first, best = weights(), "SELECT track_id FROM tracks WHERE video_id = 5 ORDER BY score DESC"
    lake.correct("reject", track=(track := column(lake, best)[0]))
    lake.train("em", prior=False)
    assert [label for label, own in weights().items() if not np.array_equal(own, first[label])] == ["quenk"]
    assert track not in column(lake, "SELECT track_id FROM labels")

    lake.undo()
    lake.train("em", prior=False)
    assert all(np.array_equal(own, first[label]) for label, own in weights().items())


@pytest.fixture
def uploads(tmp_path):
    lake = make_lake(tmp_path / "lake")
    for video in range(1, 15):
        kind = ["dog", "cat"][video % 2]
        add_upload(lake, video, [kind, f"other {video}", None], [kind])
    lake.train("segments", prior=False)
    return lake


def test_an_added_video_gets_masks_from_the_stored_classifiers(uploads, monkeypatch):
    before = {table: rows(uploads, table) for table in ("masks", "segment_scores")}
    fits = watch(monkeypatch, LabelTrainer, "learn")
    add_upload(uploads, 15, ["other 15", "dog"], ["dog"])
    uploads.train("segments", prior=False)
    assert not fits
    assert all(rows(uploads, table, "video_id < 15").equals(old) for table, old in before.items())
    [added] = rows(uploads, "masks", "video_id = 15").to_dicts()
    assert added["label"] == "dog" and added["frame"] > 0 and overlap(added) > 0.85

    add_upload(uploads, 16, ["dog"], ["dog"])  # which makes it more than a fifth of the dogs
    uploads.train("segments", prior=False)
    assert len(fits) == 2


def test_a_new_label_in_one_video_is_fitted_and_outlined_there(uploads, monkeypatch):
    before, fits = rows(uploads, "masks"), watch(monkeypatch, LabelTrainer, "learn")
    add_upload(uploads, 15, ["heron", None])
    track = {"tracklet_id": shot_id(15, 0), "track_id": shot_id(15, 0), "video_id": 15}
    add_run(uploads, labels=[track | {"iteration": 0, "label": "heron", "score": 0.9}])
    uploads.train("segments", prior=False)
    assert [trainer.label.name for trainer in fits] == ["heron"]
    assert rows(uploads, "masks", "video_id < 15").equals(before)
    assert rows(uploads, "masks", "video_id = 15")["label"].to_list() == ["heron"]
