"""A track's score: the chance that its name is right and that its boxes follow one whole object.

Nothing here is fitted to ground truth. The boxes' part guesses the track's tube IoU from how the track was made.
"""

import numpy as np
from scipy.special import ndtr

from lakeapp.models.em.beliefs import Beliefs
from lakeapp.models.em.observations import Tracklets

LEAST_IOU = 0.3  # The paper counts a track as right from this tube IoU.
PART_OF_WHOLE = 0.25
GUESS_SPREAD = 0.5  # The guess errs by about this much, as the logarithm of a ratio.


def track_scores(tracklets: Tracklets, beliefs: Beliefs, name_confidence: np.ndarray) -> np.ndarray:
    """For each tracklet, the score of its track."""
    # A box inside a larger one of its own category is most likely a head or a leg.
    nested, inside = tracklets.nested, np.zeros(len(tracklets))
    alike = beliefs.category[nested.part] == beliefs.category[nested.whole]
    np.maximum.at(inside, nested.part[alike], nested.share[alike])
    box_iou = tracklets.objectness * (1 - (1 - PART_OF_WHOLE) * inside)
    # An object mostly stays for its whole shot, so a track that covers less has missed the rest.
    iou = np.bincount(beliefs.track, tracklets.share_of_shot * box_iou)[beliefs.track]
    whole = ndtr(np.log(iou.clip(1e-6) / LEAST_IOU) / GUESS_SPREAD)
    return name_confidence[beliefs.category] * beliefs.posterior * whole
