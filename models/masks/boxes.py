"""A seed for each box that the detector's tracks have: the segment classifier's if one fits, or else from the box."""

from collections import defaultdict
from typing import NamedTuple

import cv2
import duckdb
import numpy as np

from lakeapp.core.boxes import box_iou
from lakeapp.core.settings.masks import MaskSettings
from lakeapp.models.masks.box_cues import BoxCues
from lakeapp.models.masks.chunks import Chunk, Frame, Segments
from lakeapp.models.masks.seeds import SURE_ODDS, Seed
from lakeapp.sql import query

FITS = 0.5  # the IoU of a seed's extent with a box
SAME_TRACK = 0.15  # less, if the seed's tracklet fits the box's track on other samples
PARTLY_FITS = (0.15, 0.45)  # Between these IoUs with a figure, a box comes to stand out.
BOX_WEIGHT = 0.3  # of the box's cues, beside a classifier's seed
FOREGROUND_WEIGHT, FIGURE_WEIGHT = 0.15, 0.8


class Box(NamedTuple):
    label: str
    track_id: int
    score: float
    xyxy: list[float]  # in the video's pixels


def read_boxes(db: duckdb.DuckDBPyConnection, settings: MaskSettings, *, predicted: bool) -> bool:
    """Leave the table `named_boxes` on the connection. Returns whether it has rows."""
    params = {"labels": "predicted.labels" if predicted else "labels", "pretrained": settings.pretrained}
    boxes = db.sql(query("segments/named_boxes"), params=params | {"score": settings.box_score}).to_arrow_table()
    db.register("named_boxes", boxes)
    return len(boxes) > 0


def boxes_of(db: duckdb.DuckDBPyConnection, chunk: Chunk) -> dict[tuple[int, int], list[Box]]:
    """The boxes in a chunk's videos, by video and frame, the best first."""
    video_ids, boxes = list({frame.video_id for frame in chunk.frames}), defaultdict(list)
    for video_id, frame, *box in db.execute("FROM named_boxes WHERE video_id IN ?", [video_ids]).fetchall():
        boxes[video_id, frame].append(Box(*box))
    return boxes


def seeds_for_boxes(
    frame: Frame, segments: Segments, boxes: list[Box], seeds: list[tuple[str, Seed]], foreground: np.ndarray
) -> list[tuple[str, Seed]]:
    """One labelled seed for each box, and those of `seeds` whose track has no box here."""
    size = foreground.shape[1], foreground.shape[0]
    cues, free = BoxCues(frame, segments, size), dict(enumerate(seeds))
    extents = {number: _extent(seed.odds > 0) for number, (_, seed) in free.items()}
    chosen = []
    for box in boxes:
        place = np.multiply(box.xyxy, np.tile(np.divide(size, frame.video_size), 2))
        fits = {
            number: box_iou(extents[number], place) + SAME_TRACK * (seed.track_id == box.track_id)
            for number, (label, seed) in free.items()
            if label == box.label
        }
        if fits and fits[best := max(fits, key=fits.__getitem__)] >= FITS:
            odds = free.pop(best)[1].odds + BOX_WEIGHT * cues.odds(place, np.s_[: size[1], : size[0]])
            seed = Seed(odds.clip(-SURE_ODDS, SURE_ODDS), box.score, box.track_id)
        else:
            stands_out = np.interp(box_iou(frame.boxes_xyxy, np.array(box.xyxy)).max(initial=0), PARTLY_FITS, (0, 1))
            seed = Seed(_from_box_alone(cues, place, foreground, stands_out), box.score, box.track_id, place)
        chosen.append((box.label, seed))
    boxed = {box.track_id for box in boxes}
    return [(label, seed) for label, seed in free.values() if seed.track_id not in boxed] + chosen


def _from_box_alone(cues: BoxCues, box_xyxy: np.ndarray, foreground: np.ndarray, stands_out: float) -> np.ndarray:
    """The foreground outlines an object as far as it `stands_out`, and says little of any other."""
    inside = cues.window(box_xyxy)
    ground = foreground[inside]
    own = (
        cues.odds(box_xyxy, inside) + FOREGROUND_WEIGHT * (ground - ground.mean()) + FIGURE_WEIGHT * stands_out * ground
    )
    odds = np.full(foreground.shape, -SURE_ODDS, np.float32)
    odds[inside] = own + max(0, 0.01 - own.max())
    return odds


def _extent(mask: np.ndarray) -> np.ndarray:
    x, y, width, height = cv2.boundingRect(mask.view(np.uint8))
    return np.array([x, y, x + width, y + height], float)
