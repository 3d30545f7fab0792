"""A track's score: the chance that its name is right and that its boxes follow one whole object."""

import numpy as np
from scipy.special import expit

from lakeapp.models.em.beliefs import Beliefs
from lakeapp.models.em.observations import Tracklets


def track_scores(tracklets: Tracklets, beliefs: Beliefs, name_confidence: np.ndarray) -> np.ndarray:
    track, length_s = beliefs.track, tracklets.length_s + 1e-3
    share_of_shot = np.bincount(track, tracklets.share_of_shot)[track]
    objectness = np.bincount(track, tracklets.objectness * length_s)[track] / np.bincount(track, length_s)[track]
    return name_confidence[beliefs.category] * beliefs.posterior * expit(6 * objectness + 4 * share_of_shot - 6)
