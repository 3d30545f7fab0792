"""Train the segment classifiers and make masks with them, or apply stored ones to new videos."""

import logging
from collections import defaultdict
from collections.abc import Iterator, Mapping

import duckdb
import numpy as np
import pyarrow as pa

from lakeapp.core.device import pick_device
from lakeapp.core.errors import NothingToLearn
from lakeapp.core.progress import Report
from lakeapp.core.settings.masks import MaskSettings
from lakeapp.core.settings.models import ModelSettings
from lakeapp.models.masks import reuse
from lakeapp.models.masks.boxes import read_boxes
from lakeapp.models.masks.chunks import Bags, read_chunks
from lakeapp.models.masks.classifier import Classifier
from lakeapp.models.masks.detections import LabelClassifier, detect
from lakeapp.models.masks.labels import Label, read_labels
from lakeapp.models.masks.masks import MaskMaker
from lakeapp.models.masks.sample import read_sample
from lakeapp.models.masks.seeds import Seeder
from lakeapp.models.masks.training import LabelTrainer, Unlearnable
from lakeapp.models.pretrained.prior import NO_OBJECTS, RIVALS, Prior
from lakeapp.models.shared.batches import Batches
from lakeapp.models.shared.crop_scorer import CropScorer
from lakeapp.models.shared.figures import add_figure_views
from lakeapp.models.shared.notes import skip_notes

log = logging.getLogger(__name__)

CROPS_PER_VIDEO = 8  # Before training, the prior scores this many of a tagged video's most prominent bags.
SHARED_CROP_COSINE = 0.9
SLACK = 2.5  # In log-odds. A word this close to the best one is as right: a synonym, or the rider of the bicycle.


def train(db: duckdb.DuckDBPyConnection, settings: MaskSettings, models: ModelSettings, report: Report) -> Batches:
    """Yield `classifiers`, `segment_scores` and `masks`."""
    labels = read_labels(db, settings)
    boxed = read_boxes(db, settings, predicted=False)
    if not (labels or boxed):
        raise NothingToLearn(
            "No video has tags or confident tracks. Ingest with --tags, or run `lake train em` on narrated videos."
        )
    basis = reuse.read_basis(db, labels, settings, models)
    kept = reuse.keep(db, basis, labels)
    tags = [label.name for label in labels if label.tagged]
    prior = Prior(models) if settings.prior and tags else None
    objects = dict(zip(tags, prior.concreteness(tags) > 0 if prior else ~np.isin(tags, NO_OBJECTS), strict=True))
    skipped = defaultdict(list)
    skipped["not an object"] = [label.name for label in labels if not (label.known or objects[label.name])]
    labels = [label for label in labels if label.known or objects[label.name]]
    crops = _crop_scorer(db, prior, [label.name for label in labels]) if prior and any(objects.values()) else None

    learned = []
    if kept:
        device, stored = pick_device(models.device), kept.classifiers
        learned = [
            LabelClassifier(label, Classifier.from_bytes(stored[label.name], device), everywhere=label.is_tag)
            for label in labels
            if label.name in stored
        ]
        basis, labels = kept.basis, [label for label in labels if label.name in kept.unfitted]
    for trainer in _trainers(db, labels, crops, settings, models, report) if labels else ():
        try:
            learned.append(LabelClassifier(trainer.label, trainer.learn(), everywhere=trainer.label.is_tag))
        except Unlearnable as reason:
            if trainer.label.tagged or not boxed:  # Otherwise its boxes still get masks.
                skipped[str(reason)].append(trainer.label.name)
    notes = skip_notes(skipped)
    if not (learned or boxed):
        raise NothingToLearn(" ".join(["No tag can be learned.", *notes]))
    for note in notes:
        log.info("%s", note)

    # The row of the basis also makes the run one that `lake predict` applies, even if it only outlines boxes.
    rows = {target.label.name: target.classifier.to_bytes() for target in learned} | {reuse.NAME: reuse.to_bytes(basis)}
    yield "classifiers", pa.table({"name": list(rows), "weights": list(rows.values())})
    yield from kept.rows(db) if kept else ()
    yield from _find(db, learned, crops, settings, models, report, kept.redone if kept else None)


def predict(
    db: duckdb.DuckDBPyConnection,
    classifiers: Mapping[str, bytes],
    settings: MaskSettings,
    models: ModelSettings,
    report: Report,
) -> Batches:
    """Yield `segment_scores` and `masks`, from the pictures alone."""
    add_figure_views(db)
    read_boxes(db, settings, predicted=True)
    classifiers = {name: data for name, data in classifiers.items() if name != reuse.NAME}
    device = pick_device(models.device)
    learned = [
        LabelClassifier(Label(name), Classifier.from_bytes(data, device), everywhere=True)
        for name, data in sorted(classifiers.items())
    ]
    crops = _crop_scorer(db, Prior(models), sorted(classifiers)) if settings.prior and learned else None
    yield from _find(db, learned, crops, settings, models, report)


def _crop_scorer(db: duckdb.DuckDBPyConnection, prior: Prior, names: list[str]) -> CropScorer:
    """Labels are each other's rivals, as a video's tags may be wrong."""
    return CropScorer(db, prior, names, rivals=[*names, *RIVALS], slack=SLACK, share_above=SHARED_CROP_COSINE)


def _trainers(
    db: duckdb.DuckDBPyConnection,
    labels: list[Label],
    crops: CropScorer | None,
    settings: MaskSettings,
    models: ModelSettings,
    report: Report,
) -> Iterator[LabelTrainer]:
    sample = read_sample(db, labels, settings, report)
    if crops:
        tagged = np.isin(sample.bags.video_ids, [video_id for label in labels for video_id in label.tagged])
        crops.score(sample.bags.ids[tagged & _prominent(sample.bags)], report)
    for done, label in enumerate(labels):
        report("Training classifiers", done, len(labels))
        prior_odds = crops.odds(sample.bags.ids, label.name) if crops else np.zeros(len(sample.bags.ids))
        yield LabelTrainer(label, sample, prior_odds, settings, pick_device(models.device))
    report("Training classifiers", len(labels), len(labels))


def _prominent(bags: Bags) -> np.ndarray:
    order = np.lexsort((-bags.prominence, bags.video_ids))
    videos = bags.video_ids[order]
    return (np.arange(len(order)) - np.searchsorted(videos, videos))[np.argsort(order)] < CROPS_PER_VIDEO


def _find(
    db: duckdb.DuckDBPyConnection,
    learned: list[LabelClassifier],
    crops: CropScorer | None,
    settings: MaskSettings,
    models: ModelSettings,
    report: Report,
    only: list[int] | None = None,
) -> Batches:
    maker = MaskMaker(db, settings, models)
    for chunk in read_chunks(db, settings, report, "Making masks", only):
        found = detect(learned, chunk.bags, crops, settings.untagged_score) if learned else []
        yield from maker.tables(chunk, [Seeder(chunk, own) for own in found])
