"""What the trainer makes of names, on regions whose vectors are their logits."""

import numpy as np
import polars as pl

from lakeapp.core.progress import silent
from lakeapp.models.regions.bags import Evidence
from lakeapp.models.regions.names import Name
from lakeapp.models.regions.regions import Regions
from lakeapp.models.regions.supervision import Supervision
from lakeapp.models.regions.training import Trainer

WHOLE, SMALL = (0, 0, 100, 100), (10, 10, 30, 30)


def train(logits, concreteness, claims=(), taught=(), kind="caption"):
    """`logits` is [videos, 2, names]: for a box of the whole picture and a small one. Gives the last fit's too."""
    videos, _, width = np.shape(logits)
    vectors, ids = np.reshape(logits, (-1, width)), np.arange(2 * videos)
    features = np.c_[vectors, np.zeros((len(ids), 4)), np.ones(len(ids))].astype(np.float32)
    regions = Regions(ids, ids // 2, ids // 2, ids * 0, np.tile([WHOLE, SMALL], (videos, 1)), features, width + 1)
    text = {"label": pl.String, "old_label": pl.String}
    given = Supervision(
        pl.DataFrame(
            [(label, 0, None, kind) for label in claims], ["label", "video_id", "frame", "kind"], orient="row"
        ),
        pl.DataFrame(schema=text | {"tracklet_id": pl.Int64, "best": pl.Boolean}),
        pl.DataFrame(schema={"label": pl.String, "features": pl.List(pl.Float32)}),
        dict.fromkeys(taught, ()),
        np.zeros(0),
    )
    axes = np.eye(features.shape[1], dtype=np.float32)
    names = {label: Name(axes[number], odds, 4.0) for number, (label, odds) in enumerate(concreteness.items())}
    found = Trainer(regions, Evidence(regions, given), taught, 2).train(names, {}, silent)
    return found.labels, features @ found.weights[-1].T


def test_a_vague_noun_must_be_plainly_seen_in_less_than_the_whole_picture():
    nouns = {"bedroom": 0.9, "fabric": 0.1, "oven": 0.2, "spoon": 4.0}
    labels, _ = train([[[-1, -9, -9, -9], [-9, -4, -1, -4]]], nouns, claims=nouns)
    assert labels == ["oven", "spoon"]


def test_a_tag_that_is_only_glimpsed_must_outscore_most_other_videos():
    tagged, others = [[-9, -9], [-4, -4]], [[[-9, -9], [spoon, -7]] for spoon in np.linspace(-5, -3, 12)]
    tags = {"spoon": 4.0, "fork": 4.0}
    assert train([tagged, *others], tags, claims=tags, kind="tag")[0] == ["fork"]
    assert train([tagged, *others[:3]], tags, claims=tags, kind="tag")[0] == ["spoon", "fork"]


def test_a_favoured_name_leaves_its_neighbour_its_objects_and_an_absent_one_gains_none():
    fish, ray, water = [2, -5, -6], [-0.2, -0.8, -2], [-9, -9, -9]
    names = dict.fromkeys(["fish", "ray", "turtle"], 4.0)
    _, logits = train([[water, fish]] * 6 + [[water, ray]] * 6, names, taught=names)
    assert logits[1::2].argmax(axis=1).tolist() == [0] * 6 + [1] * 6
