"""`lake train em`: names for tracklets. The EM names those that stand out, and region classifiers all the others."""

from collections.abc import Generator, Mapping

import pyarrow as pa
from duckdb import DuckDBPyConnection

from lakeapp.core.errors import NothingToLearn
from lakeapp.core.progress import Report
from lakeapp.core.settings import Settings
from lakeapp.models.em import reuse
from lakeapp.models.regions import classifiers as region_classifiers
from lakeapp.models.regions import learn as regions
from lakeapp.models.shared.batches import Batches
from lakeapp.training.learner import Learner

type HeldLabels = Generator[tuple[str, pa.Table], None, pa.Table | None]

NO_TEACHER = (
    "No video has subtitles or tags. Say what to look for with `lake teach NAME`, or put subtitles or a tags.csv "
    "beside the videos and ingest again, or use `lake ingest --transcribe`."
)


def _train(db: DuckDBPyConnection, settings: Settings, report: Report) -> Batches:
    labels, refusal = None, NothingToLearn(NO_TEACHER)
    if regions.needs_em(db):
        try:
            labels = yield from _figure_labels(db, settings, report)
        except NothingToLearn as reason:
            refusal = reason
    try:
        yield from regions.train(db, labels, settings.em, settings.models, report)
    except NothingToLearn:
        raise refusal from None


def _figure_labels(db: DuckDBPyConnection, settings: Settings, report: Report) -> HeldLabels:
    basis = reuse.read_basis(db, settings.em, settings.models)
    if (labels := (yield from reuse.last_rows(db, basis))) is None:
        from lakeapp.models.em import learn

        labels = yield from _holding_labels(learn.train(db, settings.em, settings.models, report))
    if labels is not None:
        yield "classifiers", reuse.row(basis, labels)
    return labels


def _predict(db: DuckDBPyConnection, classifiers: Mapping[str, bytes], settings: Settings, report: Report) -> Batches:
    labels = None
    if classifiers.keys() - {region_classifiers.NAME}:
        from lakeapp.models.em import learn

        labels = yield from _holding_labels(learn.predict(db, classifiers, settings.em, settings.models, report))
    if stored := classifiers.get(region_classifiers.NAME):
        yield from regions.predict(db, labels, stored, report)
    elif labels is not None:
        yield "labels", labels


def _holding_labels(batches: Batches) -> HeldLabels:
    """Pass the EM's rows on, except its labels, which are returned."""
    labels = []
    for table, rows in batches:
        if table == "labels":
            labels.append(rows)
        else:
            yield table, rows
    return pa.concat_tables(labels) if labels else None


EM = Learner("em", _train, _predict, networks=lambda settings: ["prior"] * settings.em.prior)
