"""From a label's segment scores to the seeds of its masks, one for each object in a frame."""

from dataclasses import dataclass

import cv2
import numpy as np
from scipy.special import expit

from lakeapp.models.boxes import box_area, box_overlap
from lakeapp.models.segments.sightings import Sighting
from lakeapp.models.segments.stretches import Frame, Stretch

SURE_ODDS = 5.0
CLASSIFIER_WEIGHT, FOREGROUND_WEIGHT, OFFSET = 0.5, 0.5, 0.0
LEAST_AREA = 0.0005  # of the picture
PART = 0.7  # A box with this share of it inside a better one is a part of the same object.


@dataclass(frozen=True)
class Seed:
    odds: np.ndarray  # the log-odds of this object at each pixel of the picture
    chance: float  # that the object is the label
    track_id: int | None


class Seeder:
    """One label's seeds in the frames of a stretch."""

    def __init__(self, stretch: Stretch, sighting: Sighting) -> None:
        self.label = sighting.detector.label.name
        self._stretch, self._sighting = stretch, sighting
        segments, things = stretch.segments, stretch.things
        self.shot_ids = set(things.shot_ids[sighting.shown].tolist())
        scored = np.isin(segments.shot_ids, list(self.shot_ids))
        self._rows = np.flatnonzero(scored | np.isin(segments.video_ids, sighting.detector.label.tagged))
        self._odds = np.zeros(len(segments.ids), np.float32)
        self._odds[self._rows] = sighting.detector.classifier.segment_odds(segments.features[self._rows])
        # A pixel lies in one segment of each level, and takes their mean.
        self._pixel_odds = stretch.lineage.T @ self._odds.clip(-SURE_ODDS, SURE_ODDS) / stretch.lineage.sum(axis=0)
        self._anchors = stretch.inside @ sighting.shown
        self._pixel_odds[(stretch.inside @ sighting.rejected) & ~self._anchors] = -np.inf

    def segment_scores(self) -> tuple[np.ndarray, np.ndarray]:
        """The rows of the scored segments, and the chance that each is the label: in its shot, and then on it."""
        stretch = self._stretch
        rows = self._rows[stretch.starts_here[self._rows]]
        shot_ids, shots = np.unique(
            np.r_[stretch.things.shot_ids, stretch.segments.shot_ids[rows]], return_inverse=True
        )
        things = len(stretch.things.ids)
        in_shot = np.zeros(len(shot_ids))
        np.maximum.at(in_shot, shots[:things], self._sighting.chances)
        return rows, (expit(self._odds[rows]) * in_shot[shots[things:]]).astype(np.float32)

    def seeds(self, frame: Frame, size: tuple[int, int], foreground: np.ndarray | None) -> list[Seed]:
        """`foreground` holds the log-odds of any object, at the picture's `size`."""
        ids = self._stretch.segments.ids
        first = frame.map.first_segment_id
        near = slice(*np.searchsorted(ids, [first, first + int(frame.map.ordinals.max()) + 1]))
        odds = frame.map.paint(ids[near], self._pixel_odds[near], frame.video_size, size, -np.inf)
        if foreground is not None:
            odds = CLASSIFIER_WEIGHT * odds + FOREGROUND_WEIGHT * foreground + OFFSET
        odds = odds.clip(-SURE_ODDS, SURE_ODDS)
        anchors = frame.map.mask(ids[near][self._anchors[near]], frame.video_size, size)
        count, blobs, stats, _ = cv2.connectedComponentsWithStats((odds > 0).view(np.uint8))
        areas = stats[:, cv2.CC_STAT_AREA]
        kept = (np.bincount(blobs[anchors], minlength=count) > 0) & (areas >= LEAST_AREA * odds.size)
        kept[0] = False
        if not kept.any():
            return []
        odds = np.where(kept[blobs], odds, -np.abs(odds))

        things, boxes = self._objects(frame)
        if not len(things):
            return []
        tracks = [self._sighting.detector.label.tracks.get(key) for key in self._stretch.things.ids[things].tolist()]
        if len(things) == 1:
            return [Seed(odds, self._sighting.chances[things[0]], tracks[0])]
        owners = _nearest_box(boxes * np.tile(np.divide(size, frame.video_size), 2), size)
        return [
            Seed(np.where(owners == number, odds, -SURE_ODDS), self._sighting.chances[thing], tracks[number])
            for number, thing in enumerate(things)
            if np.count_nonzero((owners == number) & (odds > 0)) >= LEAST_AREA * odds.size
        ]

    def _objects(self, frame: Frame) -> tuple[np.ndarray, np.ndarray]:
        """The things that get a mask in this frame, and their boxes."""
        sighting = self._sighting
        here = sighting.shown[frame.things]
        things, boxes = frame.things[here], frame.boxes_xyxy[here]
        if not len(things):  # The segments carry an object through the frames in which it has no box.
            in_shot = np.flatnonzero(sighting.shown & (self._stretch.things.shot_ids == frame.shot_id))
            return in_shot[[sighting.chances[in_shot].argmax()]], boxes
        areas = box_area(boxes)
        nested = box_overlap(boxes[:, None], boxes) > PART * np.minimum(areas[:, None], areas)
        whole = ~np.tril(nested, -1).any(axis=1)
        return things[whole], boxes[whole]


def _nearest_box(boxes_xyxy: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """For each pixel, the box that it is deepest in or nearest to."""
    x1, y1, x2, y2 = boxes_xyxy.astype(np.float32).T[..., None]
    xs, ys = (np.arange(side, dtype=np.float32) for side in size)
    return np.maximum(np.maximum(x1 - xs, xs - x2)[:, None], np.maximum(y1 - ys, ys - y2)[..., None]).argmin(axis=0)
