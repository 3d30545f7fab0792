"""The EM's rows from its last run, if what the lake has gained since is none of the EM's business."""

from collections.abc import Generator

import numpy as np
import pyarrow as pa
from duckdb import DuckDBPyConnection
from safetensors.numpy import load, save

from lakeapp.core.settings.em import EmSettings
from lakeapp.core.settings.models import ModelSettings
from lakeapp.models.shared.figures import add_figure_views
from lakeapp.models.shared.reuse import Basis, copied, from_json_array, json_array
from lakeapp.sql import query

# In `classifiers`. `labels` lacks those of the EM's tracks that the detector's overrule, so all are kept here.
NAME = "em labels"


def read_basis(db: DuckDBPyConnection, settings: EmSettings, models: ModelSettings) -> Basis:
    add_figure_views(db)
    shared = settings, models.prior, db.sql(query("em/digest")).fetchall()
    return Basis.of(db, shared, db.sql("SELECT video_id FROM videos ORDER BY 1").fetchall())


def row(basis: Basis, labels: pa.Table) -> pa.Table:
    words, numbers = np.unique(labels["label"].to_numpy().astype(str), return_inverse=True)
    arrays = {name: labels[name].to_numpy() for name in labels.column_names} | {"label": numbers}
    texts = {"words": json_array(words.tolist()), "basis": basis.to_array()}
    return pa.table({"name": [NAME], "weights": [save(arrays | texts)]})


def last_rows(db: DuckDBPyConnection, basis: Basis) -> Generator[tuple[str, pa.Table], None, pa.Table | None]:
    """Yield the last run's rows but for its labels, which are returned. None of either if the EM must run again."""
    for run_id, stored in db.sql(query("shared/last_classifier"), params={"learner": "em", "name": NAME}).fetchall():
        arrays = load(stored)
        words, last = from_json_array(arrays.pop("words")), Basis.from_array(arrays.pop("basis"))
        if basis.extends(last):
            figures = "tracklet_id IN (SELECT tracklet_id FROM figure_tracklets)"
            kept = {"clusters": "true", "groundings": figures, "categories": "true"}
            for table, condition in (kept | {"classifiers": "name = 'appearance'"}).items():
                yield from copied(table, db.sql(f"FROM {table} WHERE run_id = {run_id} AND {condition}"))
            return pa.table(arrays | {"label": pa.array(words, pa.string()).take(arrays["label"])})
    return None
