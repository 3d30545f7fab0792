"""Read a lake a few hundred frames at a time, so that memory does not grow with it.

A *chunk* is such a set of frames. A *bag* is a set of segments that is judged as a whole: those on a tracklet's object
or, when nothing pretrained may be used, those of a shot. Single segments are too noisy to say whether a label is there.
"""

from collections.abc import Iterator
from dataclasses import dataclass, fields
from typing import Any, Self

import duckdb
import numpy as np
import pyarrow as pa
from scipy import sparse

from lakeapp.core.pictures import decode_png
from lakeapp.core.progress import Report
from lakeapp.core.settings.masks import FEATURES, MaskSettings
from lakeapp.core.vectors import to_matrix, unit
from lakeapp.models.segment_maps import SegmentMap
from lakeapp.sql import query

MOST_FRAMES = 400
MOST_VIDEOS = 32  # DuckDB skips the row groups of other videos only while the list of wanted ones is short.


@dataclass(frozen=True)
class Rows:
    """Parallel arrays."""

    ids: np.ndarray
    video_ids: np.ndarray
    shot_ids: np.ndarray
    objectness: np.ndarray  # 1 throughout when nothing pretrained may be used
    features: np.ndarray  # [rows, features], each of length 1

    def __getitem__(self, rows: np.ndarray) -> Self:
        return type(self)(*(getattr(self, field.name)[rows] for field in fields(self)))

    @classmethod
    def joined(cls, parts: list[Self]) -> Self:
        return cls(*(np.concatenate([getattr(part, field.name) for part in parts]) for field in fields(cls)))


@dataclass(frozen=True)
class Segments(Rows):
    areas: np.ndarray
    draws: np.ndarray  # uniform from 0 to 1: a sample is the segments under some share


@dataclass(frozen=True)
class Bags(Rows):
    prominence: np.ndarray  # its share of all that its video shows


@dataclass(frozen=True)
class Frame:
    video_id: int
    number: int
    shot_id: int
    video_size: tuple[int, int]
    map: SegmentMap
    bags: np.ndarray  # the rows of the tracklets that have a box here, the most object-like first
    boxes_xyxy: np.ndarray  # in the video's pixels
    outlines: list[bytes]  # small PNGs of the whole picture

    def rows(self, segment_ids: np.ndarray) -> np.ndarray:
        """Where, among ascending ids, the segments of this frame's map are."""
        first = self.map.first_segment_id
        return np.arange(*np.searchsorted(segment_ids, [first, first + self.map.count]))


@dataclass(frozen=True)
class Chunk:
    """Some frames of one or more videos, with their segments and bags in the order of their ids."""

    frames: list[Frame]
    segments: Segments
    starts_here: np.ndarray  # A segment can reach into two chunks, but starts in one.
    hierarchy: sparse.csr_array  # [segments, segments] true where the column is the row, or lies in it
    bags: Bags
    inside: sparse.csc_array  # [segments, bags] true where most of the segment lies on the bag


def read_chunks(
    db: duckdb.DuckDBPyConnection, settings: MaskSettings, report: Report, step: str, only: list[int] | None = None
) -> Iterator[Chunk]:
    """Of every video, or `only` of some."""
    spans = db.sql(query("segments/spans"), params={"frames": MOST_FRAMES, "only": only}).to_arrow_table().to_pylist()
    done, total = 0, sum(span["frames"] for span in spans)
    for group in _packed(spans):
        report(step, done, total)
        yield _read(db, group, settings)
        done += sum(span["frames"] for span in group)
    report(step, total, total)


def _packed(spans: list[dict[str, int]]) -> Iterator[list[dict[str, int]]]:
    group: list[dict[str, int]] = []
    for span in spans:
        if len(group) == MOST_VIDEOS or sum(other["frames"] for other in [*group, span]) > MOST_FRAMES:
            yield group
            group = []
        group.append(span)
    if group:
        yield group


def _read(db: duckdb.DuckDBPyConnection, spans: list[dict[str, int]], settings: MaskSettings) -> Chunk:
    def fetch(name: str, **params: Any) -> pa.Table:
        return db.sql(query(f"segments/{name}"), params={"spans": spans, **params}).to_arrow_table()

    names = [name for name in FEATURES if name in settings.features]
    table = fetch("segments", features=names, seed=settings.seed)
    ids, video_ids, shot_ids, objectness, areas, draws, parent_ids, starts_here = _arrays(
        table, "segment_id", "video_id", "shot_id", "objectness", "area", "draw", "parent_id", "starts_here"
    )
    objectness = objectness if settings.pretrained else np.ones_like(objectness)
    segments = Segments(ids, video_ids, shot_ids, objectness, _features(table, names), areas, draws)
    hierarchy = _hierarchy(np.searchsorted(ids, parent_ids))

    bag_ids, bag_videos, bag_shots, bag_objectness, prominence = _arrays(
        fetch("bags", pretrained=settings.pretrained), "bag_id", "video_id", "shot_id", "objectness", "prominence"
    )
    frames = [_frame(row, bag_ids) for row in fetch("frames", pretrained=settings.pretrained).to_pylist()]
    if settings.pretrained:
        inside = _inside_outlines(frames, ids, hierarchy, len(bag_ids))
    else:
        inside = _pairs(np.arange(len(ids)), np.searchsorted(bag_ids, shot_ids), (len(ids), len(bag_ids))).tocsc()
    pooled = unit(inside.T.multiply(areas * objectness**2).tocsr() @ segments.features)
    bags = Bags(bag_ids, bag_videos, bag_shots, bag_objectness, pooled.astype(np.float32), prominence)
    return Chunk(frames, segments, starts_here, hierarchy, bags, inside)


def _arrays(table: pa.Table, *names: str) -> list[np.ndarray]:
    return [table[name].to_numpy() for name in names]


def _features(table: pa.Table, names: list[str]) -> np.ndarray:
    """Square roots give histograms length 1, like the backbone's vectors, and make a linear kernel Hellinger's."""
    parts = [to_matrix(table[name]) if name == "backbone" else np.sqrt(to_matrix(table[name])) for name in names]
    return np.hstack(parts) * np.float32(len(parts) ** -0.5) if len(parts) > 1 else parts[0]


def _frame(row: dict[str, Any], bag_ids: np.ndarray) -> Frame:
    bags, boxes = np.searchsorted(bag_ids, row["tracklet_ids"]), np.reshape(row["boxes_xyxy"], (-1, 4))
    size = row["width"], row["height"]
    segments = SegmentMap.from_row(row)
    return Frame(row["video_id"], row["frame"], row["shot_id"], size, segments, bags, boxes, row["outlines"])


def _pairs(rows: np.ndarray, columns: np.ndarray, shape: tuple[int, int]) -> sparse.csr_array:
    return sparse.csr_array((np.ones(len(rows), bool), (rows, columns)), shape=shape)


def _hierarchy(parents: np.ndarray) -> sparse.csr_array:
    """`parents` gives each segment's parent, or at the top itself."""
    chain = [np.arange(len(parents))]
    while not np.array_equal(above := parents[chain[-1]], chain[-1]):
        chain.append(above)
    return _pairs(np.concatenate(chain), np.tile(chain[0], len(chain)), (len(parents), len(parents)))


def _inside_outlines(frames: list[Frame], ids: np.ndarray, hierarchy: sparse.csr_array, bags: int) -> sparse.csc_array:
    """Each pixel of a tracklet's frames votes for or against its segment's lying on that object."""
    votes = [np.zeros((3, 0), np.int64)]
    for frame in frames:
        if not (outlines := [decode_png(outline) > 0 for outline in frame.outlines]):
            continue
        rows = frame.rows(ids)
        # 0 is the black bars.
        numbers = frame.map.paint(ids[rows], np.arange(len(rows)) + 1, frame.video_size, outlines[0].shape[::-1])
        numbers = numbers.astype(np.intp)
        pixels = np.bincount(numbers.ravel(), minlength=len(rows) + 1)
        for bag, outline in zip(frame.bags, outlines, strict=True):
            within = np.bincount(numbers[outline], minlength=len(pixels))
            votes.append(np.stack([(2 * within - pixels)[1:], rows, np.full_like(rows, bag)]))
    counts, rows, columns = np.hstack(votes)
    return (hierarchy @ sparse.csr_array((counts, (rows, columns)), shape=(len(ids), bags)) > 0).tocsc()
