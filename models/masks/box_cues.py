"""What a box says of each pixel: its object fills its middle, and is made of segments that lie within it and look
more like that middle than like the surroundings."""

import numpy as np

from lakeapp.models.masks.chunks import Frame, Segments

SHAPE_WEIGHT, WITHIN_WEIGHT, LIKENESS_WEIGHT = 2.0, 4.0, 2.0  # in log-odds
ROUNDNESS = 2.5  # the power of the superellipse that fills a box
SURROUNDINGS = 0.25  # of the box, on every side
ELSEWHERE = 0.1  # what the rest of the picture counts for, against those
LEAST_CONTRAST = 0.05  # A middle that differs from its surroundings by less than this, squared, says little.
MOST_LIKENESS = 1.5

type Window = tuple[slice, slice]


class BoxCues:
    """For the boxes of one frame, in the pixels of a picture of `size`."""

    def __init__(self, frame: Frame, segments: Segments, size: tuple[int, int]) -> None:
        rows = frame.rows(segments.ids)
        # 0 is the black bars.
        self._map = frame.map.paint(segments.ids[rows], np.arange(len(rows)) + 1, frame.video_size, size).astype(int)
        self._features, self._size = np.pad(segments.features[rows], [(1, 0), (0, 0)]), np.array(size)
        self._areas = self._pixels(np.s_[:, :]).clip(1)

    def window(self, box_xyxy: np.ndarray, margin: float = 0) -> Window:
        """At least one pixel."""
        reach = margin * (box_xyxy[2:] - box_xyxy[:2])
        x1, y1 = low = np.rint(box_xyxy[:2] - reach).clip(0, self._size - 1).astype(int)
        x2, y2 = np.rint(box_xyxy[2:] + reach).clip(low + 1, self._size).astype(int)
        return np.s_[y1:y2, x1:x2]

    def odds(self, box_xyxy: np.ndarray, window: Window) -> np.ndarray:
        """The log-odds of the box's object, for the pixels of `window`."""
        inside = self.window(box_xyxy)
        pixels = self._pixels(inside)
        within = pixels / self._areas
        middle = self._pixels(inside, _shape(inside, inside).clip(0).ravel()) * within**2
        around = (self._pixels(self.window(box_xyxy, SURROUNDINGS)) + ELSEWHERE * self._areas) * (1 - within) ** 2
        own, other = (weights @ self._features / max(weights.sum(), 1e-6) for weights in (middle, around))
        contrast = own - other
        likeness = 2 * (self._features - (own + other) / 2) @ contrast / (contrast @ contrast + LEAST_CONTRAST)
        # Lying within counts against its mean in the box, as it may say the same of all of a small one.
        by_segment = WITHIN_WEIGHT * (within - np.average(within, weights=pixels))
        by_segment += LIKENESS_WEIGHT * likeness.clip(-MOST_LIKENESS, MOST_LIKENESS)
        return SHAPE_WEIGHT * _shape(inside, window) + by_segment.astype(np.float32)[self._map[window]]

    def _pixels(self, window: Window, weights: np.ndarray | None = None) -> np.ndarray:
        return np.bincount(self._map[window].ravel(), weights, len(self._features))


def _shape(box: Window, window: Window) -> np.ndarray:
    """From 0.75 in the middle of the box, through 0 near its sides, down to -1."""
    down, across = (
        np.abs((np.r_[wanted] + 0.5 - side.start) / (side.stop - side.start) * 2 - 1).astype(np.float32) ** ROUNDNESS
        for side, wanted in zip(box, window, strict=True)
    )
    return np.maximum(0.75 - down[:, None] - across, -1)
