"""When a lake has only gained a few videos or corrections, a learner keeps what they leave untouched.

Any other change means a full run, so nothing that a user took back lives on. So does training an unchanged lake.
"""

import hashlib
import json
from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass, field, replace
from importlib.metadata import version
from typing import Any, Self

import numpy as np
import polars as pl
import pyarrow as pa
from duckdb import DuckDBPyConnection, DuckDBPyRelation

MOST_GROWTH = 0.2  # of the lake's videos, and of each label's, since the classifiers were fitted
COPIED_ROWS = 100_000


@dataclass(frozen=True)
class Basis:
    """What a run's rows were made from."""

    shared: str  # a digest of all that bears on every video
    videos: dict[str, str]  # by video id, a digest of what was ingested
    fitted: list[int]  # the videos that the lake had at the last full run
    corrections: list[int] = field(default_factory=list)
    results: dict[str, str] = field(default_factory=dict)  # by video id, a digest of an earlier learner's rows

    @classmethod
    def of(
        cls,
        db: DuckDBPyConnection,
        shared: object,
        videos: list[tuple[Any, ...]],
        results: Iterable[tuple[Any, ...]] = (),
    ) -> Self:
        """Each row of `videos` and of `results` starts with a video's id."""
        corrections = db.sql("SELECT DISTINCT correction_id FROM corrections ORDER BY 1").pl().to_series().to_list()
        own, earlier = ({str(row[0]): _digest(row) for row in rows} for rows in (videos, results))
        return cls(_digest((version("lakeapp"), shared)), own, [row[0] for row in videos], corrections, earlier)

    @classmethod
    def from_array(cls, array: np.ndarray) -> Self:
        return cls(**from_json_array(array))

    def to_array(self) -> np.ndarray:
        return json_array(asdict(self))

    def extends(self, last: "Basis") -> bool:
        """Whether something was added since `last`, but not much, and nothing was changed or taken back."""
        return (
            self.shared == last.shared
            and last.videos.items() <= self.videos.items()
            and set(last.corrections) <= set(self.corrections)
            and (self.videos, self.corrections) != (last.videos, last.corrections)
            and len(self.videos) <= (1 + MOST_GROWTH) * len(last.fitted)
        )

    def changed_videos(self, last: "Basis") -> list[int]:
        """Those that are new, or for which the earlier learner's rows are."""
        return [
            int(video_id)
            for video_id in self.videos
            if video_id not in last.videos or self.results.get(video_id) != last.results.get(video_id)
        ]

    def outgrown(self, claims: pl.DataFrame) -> set[str]:
        """Of rows of `label` and `video_id`, the labels that have gained too many videos since the fit."""
        old = pl.col("video_id").is_in(self.fitted)
        labels = claims.unique(["label", "video_id"]).group_by("label").agg(new=(~old).sum(), old=old.sum())
        return set(labels.filter(pl.col("new") > MOST_GROWTH * pl.col("old"))["label"])

    def with_fit_of(self, last: "Basis") -> Self:
        return replace(self, fitted=last.fitted)


def copied(table: str, rows: DuckDBPyRelation) -> Iterator[tuple[str, pa.Table]]:
    """Rows of an earlier run, as batches of this one."""
    for batch in rows.select("* EXCLUDE (run_id)").to_arrow_reader(COPIED_ROWS):
        yield table, pa.table(batch)


def json_array(value: object) -> np.ndarray:
    """Safetensors holds only arrays."""
    return np.frombuffer(json.dumps(value).encode(), np.uint8)


def from_json_array(array: np.ndarray) -> Any:
    return json.loads(array.tobytes())


def _digest(value: object) -> str:
    return hashlib.blake2b(repr(value).encode(), digest_size=8).hexdigest()
