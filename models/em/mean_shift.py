"""Mean Shift on the unit sphere, for the initialisation (section 6.3)."""

import numpy as np
from torch import Tensor
from torch.nn.functional import embedding_bag, normalize

from lakeapp.models.em.neighbours import Neighbours

WINDOW_POINTS = 32  # A window holds at most its nearest points, so that a step costs the same in a dense region.
STEPS = 4


def mean_shift(vectors: Tensor, bandwidth: float) -> np.ndarray:
    """Each unit vector's cluster, from 0. The kernel is flat, and `bandwidth` is its radius as a cosine distance."""
    points, modes = Neighbours(vectors), vectors
    for _ in range(STEPS):
        cosines, rows = points.nearest(modes, WINDOW_POINTS)
        inside = (cosines >= 1 - bandwidth).float()
        modes = normalize(embedding_bag(rows, vectors, per_sample_weights=inside, mode="sum") + 1e-6 * modes)
    density = (inside * cosines).sum(1).cpu().numpy()

    # Climbs that end within half a window of a denser mode have found the same peak.
    likeness, others = (part.cpu().numpy() for part in Neighbours(modes).nearest(modes, WINDOW_POINTS))
    own = np.arange(len(others))
    rank = np.argsort(np.lexsort((own, density)))
    reach = np.where(likeness >= 1 - bandwidth / 2, others, own[:, None])
    reach = np.column_stack([own, reach])
    peak = reach[own, rank[reach].argmax(1)]
    while (peak != peak[peak]).any():
        peak = peak[peak]
    return np.unique(peak, return_inverse=True)[1]
