"""Class-agnostic boxes: the connected parts of a frame's foreground."""

from dataclasses import dataclass

import cv2
import numpy as np

from lakeapp.models.vectors import unit

LEAST_SHARE = 0.002  # of the picture: smaller than about one patch, the backbone cannot tell what it is


@dataclass(frozen=True)
class Proposals:
    """The objects in one frame, best first."""

    boxes_xyxy: np.ndarray  # (objects, 4) as shares of the analysed picture's width and height
    objectness: np.ndarray  # (objects,)
    embeddings: np.ndarray  # (objects, width) unit vectors


def propose(chance: np.ndarray, patches: np.ndarray, attention: np.ndarray, most: int) -> Proposals:
    count, parts, stats, _ = cv2.connectedComponentsWithStats((chance > 0.5).view(np.uint8))
    kept = [part for part in range(1, count) if stats[part, cv2.CC_STAT_AREA] >= LEAST_SHARE * chance.size]
    masks = (parts == np.array(kept, int)[:, None, None]) * chance
    cover = np.array([cv2.resize(mask, patches.shape[1::-1], interpolation=cv2.INTER_AREA).ravel() for mask in masks])
    cover = cover.reshape(len(kept), attention[..., 0].size)
    mass = cover @ attention.mean(-1).ravel()
    objectness = masks.sum((1, 2)) / stats[kept, cv2.CC_STAT_AREA] * np.sqrt(mass / mass.max(initial=1e-9))
    boxes = np.c_[stats[kept, :2], stats[kept, :2] + stats[kept, 2:4]] / np.tile(chance.shape[::-1], 2)
    best = np.argsort(-objectness, kind="stable")[:most]
    return Proposals(boxes[best], objectness[best], unit(cover[best] ** 2 @ patches.reshape(cover.shape[1], -1)))
