"""What there is to learn: tags, the EM's confident tracks, and users' corrections."""

from collections import defaultdict
from dataclasses import dataclass, field

import duckdb
import numpy as np

from lakeapp.core.settings.masks import MaskSettings
from lakeapp.models.masks.chunks import Bags
from lakeapp.models.shared.figures import add_figure_views
from lakeapp.models.shared.words import COMMON, frequency
from lakeapp.sql import query

RIGHT_TAG = 0.8  # The paper allows for a fifth of the tags being wrong.
LEAST_TAG_CHANCE = 0.25  # However long a video is, its tag names a fair share of what it shows.
UNTAGGED_ODDS = -3.5
MOST_SECOND_TRIES = 10
LEAST_TRACKED_VIDEOS = 5  # for a classifier to find what the detector missed, such as an object that fills the frame


@dataclass(frozen=True)
class Label:
    name: str
    tagged: list[int] = field(default_factory=list)  # videos with this tag
    named_in: list[int] = field(default_factory=list)  # videos that are no negatives for it
    known: dict[int, float] = field(default_factory=dict)  # by bag: the chance that a track or a user gave it
    tracks: dict[int, int] = field(default_factory=dict)  # by bag
    judged: set[int] = field(default_factory=set)  # the tracklets that a user corrected
    # For a tag whose tracks teach in its place, in enough videos: those with the tag, and the shots with a track.
    hinted: list[int] = field(default_factory=list)
    tracked_shots: list[int] = field(default_factory=list)

    @property
    def is_tag(self) -> bool:
        """Whether to search beyond its tracks."""
        return bool(self.tagged or self.hinted)

    def odds_from_tags(self, bags: Bags) -> np.ndarray:
        """The log-odds that each bag is this label, before anyone has looked at it."""
        chances = np.maximum(RIGHT_TAG * bags.prominence, LEAST_TAG_CHANCE)
        return np.where(
            np.isin(bags.video_ids, self.tagged + self.hinted), np.log(chances / (1 - chances)), UNTAGGED_ODDS
        )

    def known_chances(self, bags: Bags) -> np.ndarray:
        """NaN for the bags of which nothing is known."""
        chances = np.full(len(bags.ids), np.nan)
        rows = np.flatnonzero(np.isin(bags.ids, list(self.known)))
        chances[rows] = [self.known[bag_id] for bag_id in bags.ids[rows].tolist()]
        return chances


def read_labels(db: duckdb.DuckDBPyConnection, settings: MaskSettings) -> list[Label]:
    """Also leaves the figure views and the table `known_bags` on the connection, for the sampling."""
    add_figure_views(db)
    params = {"pretrained": settings.pretrained}
    known_bags = db.sql(query("segments/known_bags"), params=params | {"track_score": settings.track_score})
    db.register("known_bags", table := known_bags.to_arrow_table())
    known: dict[str, dict[int, float]] = defaultdict(dict)
    tracks: dict[str, dict[int, int]] = defaultdict(dict)
    judged: dict[str, set[int]] = defaultdict(set)
    for row in table.to_pylist():
        known[row["label"]][row["bag_id"]] = row["chance"]
        if row["judged"]:
            judged[row["label"]].add(row["bag_id"])
        if row["track_id"] is not None:
            tracks[row["label"]][row["bag_id"]] = row["track_id"]
    rows = db.sql(query("segments/labels"), params=params).fetchall()
    limits = {"videos": LEAST_TRACKED_VIDEOS, "track_score": settings.track_score}
    hints = {name: own for name, *own in db.sql(query("segments/hints"), params=limits).fetchall()}
    labels = [
        Label(name, tagged, named_in, known[name], tracks[name], judged[name], *hints.get(name, ()))
        for name, tagged, named_in in rows
    ]
    return _worth_the_prior(db, labels) if settings.prior else labels


def _worth_the_prior(db: duckdb.DuckDBPyConnection, labels: list[Label]) -> list[Label]:
    """The detector knows common words, so of the tags that it did not find, only some rare ones get a second try."""
    searched = {video_id for (video_id,) in db.sql("SELECT DISTINCT video_id FROM regions").fetchall()}
    unfound = [label for label in labels if not label.known and searched.issuperset(label.tagged)]
    rare = sorted((label for label in unfound if frequency(label.name) < COMMON), key=lambda label: -len(label.tagged))
    dropped = {label.name for label in unfound} - {label.name for label in rare[:MOST_SECOND_TRIES]}
    return [label for label in labels if label.name not in dropped]
