"""Step 2, update classifiers.

The paper retrains fully connected layers. Ours is one radial-basis layer over the chosen boxes, under a softmax. It
needs no descent, follows a category of many looks, and can answer "none of these", which new footage needs.
"""

from dataclasses import dataclass

import numpy as np
from torch import Tensor

from lakeapp.models.em.beliefs import Beliefs, spread_evenly
from lakeapp.models.em.observations import Tracklets

MOST_PER_CATEGORY = 400


@dataclass(frozen=True)
class Classifiers:
    """Boxes that stand for their categories, the background among them."""

    vectors: Tensor  # [boxes, features]
    category: np.ndarray
    shot: np.ndarray


def update_classifiers(
    tracklets: Tracklets, beliefs: Beliefs, confident: np.ndarray, random: np.random.Generator
) -> Classifiers:
    """Take the confident tracklets' boxes at a fixed interval, which is longer in large categories for balance."""
    boxes = np.flatnonzero(confident[tracklets.sampled])
    boxes = boxes[spread_evenly(beliefs.category[tracklets.sampled[boxes]], MOST_PER_CATEGORY, random)]
    owners = tracklets.sampled[boxes]
    return Classifiers(tracklets.samples[boxes.tolist()], beliefs.category[owners], tracklets.shot[owners])
