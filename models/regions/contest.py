"""Which of a frame's boxes each class keeps: one for each object, less those that another class wins."""

import numpy as np

from lakeapp.core.boxes import box_area, box_overlap
from lakeapp.core.compiled import compiled

SAME_OBJECT = 0.55  # IoU
MOST_PER_CLASS = 60
DEPTH = 6.0  # A box this far below its frame's best has no chance.
NESTED = (0.5, 0.8)  # Between these shares of one box in another, it goes from a neighbour to a part.
NESTED_COST = 0.7
MOST_RIVAL_COST = 3.0
RIVAL_MARGIN = 0.3


class Contest:
    """The boxes of one frame."""

    def __init__(self, boxes_xyxy: np.ndarray) -> None:
        shared, areas = box_overlap(boxes_xyxy[:, None], boxes_xyxy), box_area(boxes_xyxy).clip(1e-6)
        self._clashes = shared > SAME_OBJECT * (areas[:, None] + areas - shared)
        self._inside = np.interp(shared / areas[:, None], NESTED, (0, 1))  # how far the row lies in the column

    def kept(self, logits: np.ndarray, handicaps: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        """From `logits` [classes, boxes], and what each class loses against the others: for each kept box its class,
        its row, its logit less costs, and how far it is nested with a better one."""
        logits = np.ascontiguousarray(logits, np.float32)
        leads = logits + handicaps[:, None]
        winners, ranked = leads.argmax(axis=0), np.sort(np.pad(leads, [(0, 1), (0, 0)], constant_values=-np.inf), 0)
        order = np.argsort(-logits, axis=1, kind="stable")
        nested = np.full(logits.shape, -1.0)
        _keep(logits, order, winners, self._clashes, self._inside, nested)
        classes, rows = np.nonzero(nested >= 0)
        nested = nested[classes, rows]
        rivals = np.where(winners[rows] == classes, ranked[-2, rows], ranked[-1, rows])
        costs = NESTED_COST * nested + (rivals - leads[classes, rows] + RIVAL_MARGIN).clip(0, MOST_RIVAL_COST)
        return classes, rows, logits[classes, rows] - costs, np.minimum(nested, 1)


@compiled
def _keep(
    logits: np.ndarray,
    order: np.ndarray,
    winners: np.ndarray,
    clashes: np.ndarray,
    inside: np.ndarray,
    nested: np.ndarray,
) -> None:
    """Fill in `nested` for the boxes that are kept. A tracklet has one name, so each class first takes the boxes that
    it wins. Then one that lost a box makes do with the next best on that object."""
    owners, kept = np.full(len(winners), -1), np.empty(MOST_PER_CLASS, np.int64)
    for taking in (True, False):
        for own in range(len(logits)):
            tried = count = 0
            for row in order[own]:
                if tried == MOST_PER_CLASS or logits[own, row] <= logits[own, order[own, 0]] - DEPTH:
                    break
                if owners[row] >= 0 and owners[row] != own:
                    continue
                tried += 1
                clash, within, around = False, 0.0, 0.0
                for better in kept[:count]:
                    clash |= clashes[row, better]
                    within, around = max(within, inside[row, better]), max(around, inside[better, row])
                if clash:
                    continue
                kept[count] = row
                count += 1
                if not taking:
                    nested[own, row] = within + around
                elif winners[row] == own:
                    owners[row] = own
