"""The chance that each pixel belongs to some object."""

import json
from pathlib import Path

import cv2
import numpy as np

from lakeapp.models.backbone import Tokens
from lakeapp.models.vectors import unit

HEAD = np.array(json.loads(Path(__file__).with_name("foreground.json").read_text()), np.float32)


def foreground(tokens: Tokens, pictures: np.ndarray, moving: np.ndarray) -> np.ndarray:
    """(samples, height, width) chances, at the size of `pictures`."""
    flat = unit(tokens.patches.reshape(-1, tokens.patches.shape[-1]))
    affinity = np.exp((flat @ flat.T - 1) / 0.1)
    np.fill_diagonal(affinity, 0)
    attention = tokens.attention[..., 1:4].mean(-1) * tokens.attention[0, ..., 0].size
    spread = affinity @ (attention / (attention + 1)).ravel() / affinity.sum(1)
    coarse = (tokens.patches @ HEAD[:-1] + HEAD[-1] + spread.reshape(attention.shape)) / 2
    coarse /= max(np.quantile(coarse, 0.99), 0.6)
    return np.stack([snap_to_edges(rgb, 6 * (grid - 0.62)) for rgb, grid in zip(pictures, coarse, strict=True)])


def snap_to_edges(rgb: np.ndarray, logits: np.ndarray) -> np.ndarray:
    colours = cv2.cvtColor(rgb, cv2.COLOR_RGB2YCrCb).astype(np.intp)
    bins = (colours[..., 0] >> 4) * 1024 + (colours[..., 1] >> 3) * 32 + (colours[..., 2] >> 3)
    logits = cv2.resize(logits.astype(np.float32), rgb.shape[1::-1], interpolation=cv2.INTER_CUBIC)
    chance = 1 / (1 + np.exp(-2 * logits))
    near = np.minimum(cv2.blur(chance, (41, 41)) * 4, 1)
    inside, outside = (np.bincount(bins.ravel(), w.ravel(), 16384) for w in (chance**2, (1 - chance) ** 2 * near))
    odds = np.log((inside / (inside.sum() + 1) + 3e-4) / (outside / (outside.sum() + 1) + 3e-4)).clip(-3, 3)
    return cv2.GaussianBlur(1 / (1 + np.exp(-logits - odds.astype(np.float32)[bins])), (5, 5), 0)
