"""Name regions, and put them beside the EM's tracks in `labels`."""

import logging
from collections.abc import Collection, Iterable, Iterator, Mapping
from itertools import compress, zip_longest
from typing import NamedTuple

import numpy as np
import polars as pl
import pyarrow as pa
from duckdb import DuckDBPyConnection

from lakeapp.core.errors import NothingToLearn
from lakeapp.core.progress import Report
from lakeapp.core.settings.em import EmSettings
from lakeapp.core.settings.models import ModelSettings
from lakeapp.models.regions import scores
from lakeapp.models.regions.bags import Evidence
from lakeapp.models.regions.classifiers import NAME, Classifiers
from lakeapp.models.regions.names import read_names
from lakeapp.models.regions.regions import Regions, key_frames, read_chunks, read_sample
from lakeapp.models.regions.supervision import Supervision
from lakeapp.models.regions.tracks import LIKELY, tracked
from lakeapp.models.regions.training import Fit, Trainer
from lakeapp.models.shared.batches import Batches
from lakeapp.models.shared.notes import skip_notes
from lakeapp.models.shared.reuse import Basis
from lakeapp.sql import query

log = logging.getLogger(__name__)

NO_NAMES = pl.DataFrame(
    schema={"iteration": pl.Int32, "tracklet_id": pl.Int64, "track_id": pl.Int64, "video_id": pl.Int64}
    | {"label": pl.String, "score": pl.Float32}
)
NO_LABELS = pl.DataFrame(schema=NO_NAMES.schema | {"start_s": pl.Float64, "end_s": pl.Float64}).to_arrow()


class Run(NamedTuple):
    run_id: int
    classifiers: Classifiers
    basis: Basis


def needs_em(db: DuckDBPyConnection) -> bool:
    """Whether the EM has anything to add. Captions and corrections of videos with regions are learned from here."""
    db.execute(query("regions/views"))
    return db.sql(query("regions/needs_em")).fetchall() == [(True,)]


def train(
    db: DuckDBPyConnection, figure_labels: pa.Table | None, settings: EmSettings, models: ModelSettings, report: Report
) -> Batches:
    """Yield `labels`, which take in the EM's `figure_labels`, the `groundings` of captions, and `classifiers`."""
    db.execute(query("regions/views"))
    db.register("figure_labels", NO_LABELS if figure_labels is None else figure_labels)
    given, frames = Supervision.read(db, models), key_frames(db)
    if not (len(frames) and (given.classes or len(given.claims))):
        if figure_labels is None:
            raise NothingToLearn
        yield "labels", figure_labels
        return

    db.register("region_claims", given.claims)
    basis = Basis.of(db, (settings, models.detector), db.sql(query("regions/videos")).fetchall())
    last, named = _run_to_extend(db, basis), NO_NAMES
    basis, changed = (basis.with_fit_of(last.basis), _changed_labels(db, given, last)) if last else (basis, set())
    # Beside the EM's tracks, `labels` does not keep every named region.
    if last and not changed and basis.corrections == last.basis.corrections and figure_labels is None:
        classifiers = last.classifiers
        named = db.sql(query("regions/last_labels"), params={"run_id": last.run_id}).pl()
        chunks = read_chunks(db, frames.filter(np.isin(frames["video_id"], basis.changed_videos(last.basis))), report)
    elif last and not changed:
        classifiers, chunks = last.classifiers, read_chunks(db, frames, report)
    else:
        classifiers, chunks = _fit(db, given, frames, last, changed, settings, models, report)
    yield "classifiers", classifiers.row(basis)

    named = pl.concat([named, _named(db, chunks, classifiers, given.claimed(classifiers.labels), given.verdicts())])
    yield "labels", _labels(db, _without_absent(named, given.classes.keys() - set(given.claims["label"])))
    yield "groundings", db.sql(query("regions/groundings")).to_arrow_table()


def predict(db: DuckDBPyConnection, figure_labels: pa.Table | None, stored: bytes, report: Report) -> Batches:
    """Yield `labels` for every video, as iteration 0."""
    classifiers = Classifiers.from_bytes(stored)[0].for_prediction()
    db.register("figure_labels", NO_LABELS if figure_labels is None else figure_labels)
    db.execute("CREATE OR REPLACE TEMP VIEW narrated_videos AS SELECT video_id FROM videos")
    yield "labels", _labels(db, _named(db, read_chunks(db, key_frames(db), report), classifiers, {}, {}))


def _run_to_extend(db: DuckDBPyConnection, basis: Basis) -> Run | None:
    rows = db.sql(query("shared/last_classifier"), params={"learner": "em", "name": NAME}).fetchall()
    runs = (Run(run_id, *Classifiers.from_bytes(stored)) for run_id, stored in rows)
    return next((run for run in runs if basis.extends(run.basis)), None)


def _changed_labels(db: DuckDBPyConnection, given: Supervision, last: Run) -> set[str]:
    """Those to fit anew. Taught classes compete with the rest as they learn, so they go with any other."""
    corrected = db.sql(query("regions/corrected"), params={"seen": last.basis.corrections}).fetchall()
    changed = {label for (label,) in corrected} | last.basis.outgrown(given.claims)
    rivals = set(compress(last.classifiers.labels, last.classifiers.everywhere))
    return changed | rivals if changed else changed


def _fit(
    db: DuckDBPyConnection,
    given: Supervision,
    frames: pa.Table,
    last: Run | None,
    changed: Collection[str],
    settings: EmSettings,
    models: ModelSettings,
    report: Report,
) -> tuple[Classifiers, Iterator[Regions]]:
    """The classifiers, and all the regions to name. Given a `last` run, only the `changed` labels are fitted.

    A lake that fits in the sample is read only once.
    """
    keys = pl.DataFrame(frames).select(pl.struct("video_id", "frame")).to_series()
    judged = keys.is_in(given.judged.select(pl.struct("video_id", "frame")).to_series().implode()).to_numpy()
    regions = read_sample(db, frames, judged)
    evidence = Evidence(regions, given)
    wanted = dict.fromkeys([*evidence.kinds, *given.classes])
    labels = [label for label in wanted if not last or label in changed]
    old = _fits(last.classifiers) if last else ()
    kept = {label: fit for label, fit in old if label in wanted and label not in changed}
    width = regions.features.shape[1]
    names = read_names(labels, given.classes, models.detector, width) if settings.prior and labels else ()
    trainer = Trainer(regions, evidence, given.classes, settings.iterations)
    classifiers = trainer.train(dict(zip_longest(labels, names)), kept, report)
    for note in skip_notes(trainer.skipped):
        log.info("%s", note)
    whole = len(regions.frames) == frames["regions"].to_numpy().sum()
    return classifiers, regions.chunks() if whole else read_chunks(db, frames, report)


def _fits(classifiers: Classifiers) -> Iterator[tuple[str, Fit]]:
    for number, label in enumerate(classifiers.labels):
        yield label, Fit(classifiers.weights[:, number], classifiers.typical[:, number])


def _without_absent(named: pl.DataFrame, unclaimed: Collection[str]) -> pl.DataFrame:
    """Any name scores a little somewhere. A class that nothing claims is absent unless some box is likely."""
    absent = sorted(set(unclaimed) - set(named.filter(pl.col("score") >= LIKELY)["label"]))
    if absent:
        log.info("Found no %s. `lake teach NAME --example PICTURE` shows what one looks like.", ", ".join(absent))
    return named.filter(~pl.col("label").is_in(absent))


def _named(
    db: DuckDBPyConnection,
    chunks: Iterable[Regions],
    classifiers: Classifiers,
    claimed: Mapping[int, np.ndarray],
    verdicts: Mapping[int, tuple[str | None, str | None]],
) -> pl.DataFrame:
    chunks = chunks if classifiers.labels else ()
    found = [scores.candidates(regions, classifiers, claimed, verdicts) for regions in chunks]
    return tracked(db, scores.scored(pl.concat(found))).select(NO_NAMES.columns) if found else NO_NAMES


def _labels(db: DuckDBPyConnection, named: pl.DataFrame) -> pa.Table:
    db.register("region_labels", named.to_arrow())
    return db.sql(query("regions/labels")).to_arrow_table()
