"""Cut a window into segments at several levels: by the graph hierarchy, or into the paper's cuboids."""

from dataclasses import dataclass

import numpy as np

from lakeapp.ingest.motion import Motion
from lakeapp.ingest.segments.graph import touching
from lakeapp.ingest.segments.merging import Regions, coarsen
from lakeapp.ingest.segments.pooling import add_tokens, group_sums
from lakeapp.ingest.segments.settings import SegmentationSettings
from lakeapp.ingest.segments.superpixels import superpixels, to_lab
from lakeapp.ingest.window import Window
from lakeapp.models.vectors import unit

CUBOID_COLUMNS, CUBOID_ROWS, CUBOID_STEPS = 12, 9, 10
LEVEL_RATIO = 3  # segments for each one of the level above
SEGMENTS_PER_SECOND = 0.45  # of `detail`: bounds the rows where little lasts from one sample to the next
MOST_SEGMENTS = 1 << 16  # what a 16-bit map can tell apart

# The cues, scaled to Lab units.
FLOW_GAIN, MOST_FLOW = 3.0, 8.0  # pixels a step
FOREGROUND_GAIN = 150.0
TOKEN_GAIN, SKETCH_SIZE = 100.0, 24
BETWEEN_SAMPLES = 0.3  # the weight of a pixel in a step that is no sample


@dataclass(frozen=True)
class Hierarchy:
    """A window's segments. Each level numbers its own from 0, and every segment is in at least one sample."""

    labels: np.ndarray  # (steps, height, width) each pixel's segment at level 0
    parents: list[np.ndarray]  # for each level but the top, each segment's number one level up


def graph_hierarchy(
    window: Window, motion: Motion, tokens: np.ndarray, foreground: np.ndarray, settings: SegmentationSettings
) -> Hierarchy:
    """Hierarchical graph-based segmentation (Grundmann et al. 2010).

    Their pixel graph spans time. At four steps a second the flow is too rough to link single pixels, so ours covers
    one step, and time enters with the region graph.
    """
    labels, regions = _over_segment(window, motion, tokens, foreground, settings.guided)
    most = round(settings.detail * max(1, SEGMENTS_PER_SECOND * (window.end_s - window.start_s)))
    regions = coarsen(regions, min(most, MOST_SEGMENTS), settings.detail * len(labels))
    labels = regions.numbers.take(labels)
    parents = []
    for _ in range(1, settings.levels):
        regions = coarsen(regions, max(len(regions) // LEVEL_RATIO, 1))
        parents.append(regions.numbers)
    return Hierarchy(labels, parents)


def cuboids(window: Window) -> Hierarchy:
    """The paper's baseline: one level of 12 by 9 patches, 10 steps deep. A slab without a sample joins the last."""
    steps, height, width = window.small.shape[:3]
    rows, columns = min(CUBOID_ROWS, height), min(CUBOID_COLUMNS, width)
    patches = (np.arange(height) * rows // height)[:, None] * columns + np.arange(width) * columns // width
    starts = np.unique(window.samples // CUBOID_STEPS)[1:] * CUBOID_STEPS
    slabs = np.searchsorted(starts, np.arange(steps), side="right")
    return Hierarchy((slabs[:, None, None] * rows * columns + patches).astype(np.int32), [])


def _over_segment(
    window: Window, motion: Motion, tokens: np.ndarray, foreground: np.ndarray, guided: bool
) -> tuple[np.ndarray, Regions]:
    """Every step's superpixels, numbered through the window, and their graph."""
    labels = np.empty(window.small.shape[:3], np.int32)
    sample_at = {step: sample for sample, step in enumerate(window.samples.tolist())}
    looks, meanings, count = [], [], 0
    for step, rgb in enumerate(window.small):
        lab = to_lab(rgb)
        patches = superpixels(lab)
        flat = patches.ravel()
        sizes = np.bincount(flat).astype(np.float32)[:, None]
        colours = group_sums(flat, lab.reshape(-1, 3)) / sizes
        moves = group_sums(flat, motion.residual[step].reshape(-1, 2)) / sizes
        weights = sizes if step in sample_at else BETWEEN_SAMPLES * sizes
        looks.append(np.hstack([weights, colours, FLOW_GAIN * moves.clip(-MOST_FLOW, MOST_FLOW)]))
        meaning = np.zeros((len(sizes), 2 + SKETCH_SIZE if guided else 1), np.float32)
        if step in sample_at:
            meaning[:, :1] = sizes
            if guided:
                meaning[:, 1:] = _backbone_cues(patches, tokens[sample_at[step]], foreground[sample_at[step]]) / sizes
        meanings.append(meaning)
        np.add(patches, count, out=labels[step])
        count += len(sizes)
    steps = np.repeat(np.arange(len(labels)), [len(rows) for rows in looks])
    edges = touching(labels, motion.flow)
    return labels, Regions(np.vstack(looks), np.vstack(meanings), np.column_stack([steps, steps]), edges, steps)


def _backbone_cues(patches: np.ndarray, tokens: np.ndarray, foreground: np.ndarray) -> np.ndarray:
    """Each superpixel's sum of the foreground and of a sketch of the tokens, which roughly keeps their distances."""
    sketch = np.add.reduceat(tokens, np.arange(SKETCH_SIZE) * tokens.shape[-1] // SKETCH_SIZE, axis=-1)
    objects = group_sums(patches.ravel(), foreground.reshape(-1, 1))
    pooled = np.zeros((len(objects), SKETCH_SIZE), np.float32)
    add_tokens(pooled, patches, unit(sketch))
    return np.hstack([FOREGROUND_GAIN * objects, TOKEN_GAIN * pooled])
