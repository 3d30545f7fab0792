"""What the segment learner may keep of its last run: the classifiers, and the rows of unchanged videos."""

from typing import NamedTuple

import duckdb
import polars as pl
from safetensors.numpy import load, save

from lakeapp.core.settings.masks import MaskSettings
from lakeapp.core.settings.models import ModelSettings
from lakeapp.models.masks.labels import Label
from lakeapp.models.shared.batches import Batches
from lakeapp.models.shared.reuse import Basis, copied
from lakeapp.sql import query

NAME = ""  # of the basis, in `classifiers`. No label is empty.
MOST_CHANGED = 1 / 3  # of the videos


class Kept(NamedTuple):
    run_id: int
    basis: Basis
    classifiers: dict[str, bytes]
    redone: list[int]  # the videos whose rows are not kept
    unfitted: set[str]  # the labels in those that have no classifier

    def rows(self, db: duckdb.DuckDBPyConnection) -> Batches:
        for table in "segment_scores", "masks":
            text = f"FROM {table} WHERE run_id = ? AND NOT list_contains(?, video_id)"
            yield from copied(table, db.sql(text, params=[self.run_id, self.redone]))


def read_basis(
    db: duckdb.DuckDBPyConnection, labels: list[Label], settings: MaskSettings, models: ModelSettings
) -> Basis:
    """A tag with no tracks is found by its classifier alone, so all that is known of it bears on every video."""
    tags = [(label.name, sorted(label.known.items())) for label in labels if label.tagged]
    videos, named = (db.sql(query(f"segments/{name}")).fetchall() for name in ("videos", "named"))
    return Basis.of(db, (settings, models.prior, models.sam, tags), videos, named)


def to_bytes(basis: Basis) -> bytes:
    return save({"basis": basis.to_array()})


def keep(db: duckdb.DuckDBPyConnection, basis: Basis, labels: list[Label]) -> Kept | None:
    found = db.sql(query("shared/last_classifier"), params={"learner": "segments", "name": NAME}).fetchall()
    if not found or not found[0][1]:
        return None
    run_id, last = found[0][0], Basis.from_array(load(found[0][1])["basis"])
    tags = [(label.name, video_id) for label in labels for video_id in label.tagged]
    outgrown = last.outgrown(pl.DataFrame(tags, {"label": pl.String, "video_id": pl.Int64}, orient="row"))
    redone = basis.changed_videos(last)
    if not basis.extends(last) or outgrown or len(redone) > MOST_CHANGED * len(basis.videos):
        return None
    stored = dict(db.execute("SELECT name, weights FROM classifiers WHERE run_id = ?", [run_id]).fetchall())
    shown = db.execute("SELECT label FROM known_bags WHERE list_contains(?, video_id)", [redone]).fetchall()
    return Kept(run_id, basis.with_fit_of(last), stored, redone, {label for (label,) in shown} - stored.keys())
