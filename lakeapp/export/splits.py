"""Divide a selection into training and validation, so that neighbouring frames never fall on both sides."""

import logging

import numpy as np
import polars as pl

from lakeapp.models.errors import LakeError

log = logging.getLogger(__name__)

# What a label costs if validation lacks it, and if training does, beside the squared error of its share.
UNCHECKED_COST, UNTRAINED_COST = 0.1, 10.0


def with_splits(objects: pl.DataFrame, val_share: float) -> pl.DataFrame:
    """Add `split`, "train" or "val". Whole videos go to one side; with a single video, whole shots."""
    if not 0 <= val_share < 1:
        raise LakeError(f"The validation share must be 0 or more and under 1, not {val_share}.")
    unit = "video_id" if objects["video_id"].n_unique() > 1 else "shot_id"
    ids, rows = np.unique(objects[unit].to_numpy(), return_inverse=True)
    columns = objects["label"].rank("dense").to_numpy() - 1
    counts = np.zeros((len(ids), columns.max() + 1))
    np.add.at(counts, (rows, columns), 1)
    in_val = np.zeros(len(ids), bool)
    if val_share and len(ids) == 1:
        log.info("Everything comes from one shot, so nothing is kept for validation.")
    elif val_share:
        in_val = _choose(counts, val_share)
    objects = objects.with_columns(split=pl.Series(np.where(in_val[rows], "val", "train")))
    if untrained := sorted(set(objects["label"]) - set(objects.filter(split="train")["label"])):
        log.warning(
            "Only the validation side has %s, as one %s cannot be on both. --val-share 0 trains on everything.",
            ", ".join(untrained),
            unit.removesuffix("_id"),
        )
    return objects


def _choose(counts: np.ndarray, val_share: float) -> np.ndarray:
    """Which rows of boxes by label to validate on: at least one and never all, near the share for every label."""
    totals = counts.sum(axis=0)

    def cost(val: np.ndarray) -> np.ndarray:
        untrained = (val == totals) * (1 + UNTRAINED_COST * totals / totals.sum())
        by_label = (val / totals - val_share) ** 2 + UNCHECKED_COST * (val == 0) + untrained
        return by_label.sum(axis=-1) + (val.sum(axis=-1) / totals.sum() - val_share) ** 2

    # Shuffled, or a single video's first shots would always be the ones held out.
    order = np.random.default_rng(0).permutation(len(counts))
    first = order[np.argmin(cost(counts[order]))]
    in_val = np.arange(len(counts)) == first
    val = counts[first].copy()
    for row in order[order != first]:
        if cost(val + counts[row]) < cost(val) and (val + counts[row] < totals).any():
            in_val[row] = True
            val += counts[row]
    return in_val
