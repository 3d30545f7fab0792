"""Decide which bags are which label, from the tags, the classifiers, the prior, tracks and corrections."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from lakeapp.models.masks.chunks import Bags
from lakeapp.models.masks.classifier import Classifier
from lakeapp.models.masks.labels import Label
from lakeapp.models.shared.crop_scorer import CropScorer

WORTH_A_CROP = -3.0  # The prior is asked about the bags that have these log-odds without it.


@dataclass(frozen=True)
class LabelClassifier:
    label: Label
    classifier: Classifier
    everywhere: bool  # whether to search beyond the label's tracks, in every video


@dataclass(frozen=True)
class Detections:
    """One label among the bags of a chunk."""

    target: LabelClassifier
    chances: np.ndarray
    accepted: np.ndarray  # true for the bags that get masks
    rejected: np.ndarray  # true for those that a user said are not this label


def detect(
    learned: list[LabelClassifier], bags: Bags, crops: CropScorer | None, untagged_score: float
) -> list[Detections]:
    """A bag may show several of its video's tags. One that shows none takes at most one other label, if that is
    very likely: the high-precision threshold of the paper's footnote 1.
    """
    odds = np.stack([_odds(target, bags) for target in learned])  # [labels, bags]
    known = np.stack([target.label.known_chances(bags) for target in learned])
    unknown = np.isnan(known)
    # A label that tracks taught is judged alike whether or not some other tag needs the prior.
    asks = np.array([not target.label.hinted for target in learned])[:, None]
    if crops and (doubtful := asks & unknown & (odds > WORTH_A_CROP)).any():
        crops.score(bags.ids[doubtful.any(axis=0)])
        for number in np.flatnonzero(doubtful.any(axis=1)):
            odds[number, doubtful[number]] += crops.odds(bags.ids[doubtful[number]], learned[number].label.name)
    chances = np.where(unknown, expit(odds), known)

    tagged = np.stack([np.isin(bags.video_ids, target.label.tagged) for target in learned])
    accepted = np.where(unknown, tagged & (chances > 0.5), known > 0)
    best = np.arange(len(learned))[:, None] == np.where(unknown, odds, -np.inf).argmax(axis=0)
    accepted |= best & (chances >= untagged_score) & ~accepted.any(axis=0)
    return [
        Detections(learned[number], chances[number], accepted[number], known[number] == 0)
        for number in np.flatnonzero((accepted | tagged).any(axis=1))
    ]


def _odds(target: LabelClassifier, bags: Bags) -> np.ndarray:
    odds = target.label.odds_from_tags(bags) + target.classifier.bag_odds(bags.features, bags.video_ids)
    untracked = ~np.isin(bags.shot_ids, target.label.tracked_shots)
    return np.where(target.everywhere & untracked & bags.features.any(axis=1), odds, -np.inf)
