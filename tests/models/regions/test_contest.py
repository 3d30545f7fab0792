"""Which boxes each class keeps in a frame, on seeded random frames."""

import numpy as np
import pytest

from lakeapp.core.boxes import box_iou, suppress
from lakeapp.models.regions.contest import DEPTH, MOST_PER_CLASS, SAME_OBJECT, Contest


def frame(seed, classes):
    random = np.random.default_rng(seed)
    low = random.uniform(0, 200, (random.integers(1, 120), 2))
    boxes = np.c_[low, low + random.uniform(20, 150, low.shape)]
    return boxes, random.normal(0, 3, (classes, len(boxes))).astype(np.float32)


@pytest.mark.parametrize("seed", range(20))
def test_a_lone_class_keeps_what_suppression_does(seed):
    boxes, logits = frame(seed, 1)
    best = np.argsort(-logits[0])[:MOST_PER_CLASS]
    best = best[logits[0, best] > logits.max() - DEPTH]
    _, rows, own, nested = Contest(boxes).kept(logits, np.zeros(1))
    assert rows.tolist() == sorted(best[suppress(boxes[best], logits[0, best], SAME_OBJECT)])
    assert np.array_equal(own == logits[0, rows], nested == 0)


@pytest.mark.parametrize("seed", range(20))
def test_no_class_keeps_an_object_twice_and_the_best_box_of_all_has_one_name(seed):
    boxes, logits = frame(seed, 5)
    classes, rows, own, _ = Contest(boxes).kept(logits, np.zeros(5))
    same_class = np.triu(classes[:, None] == classes, 1)
    assert (box_iou(boxes[rows, None], boxes[rows])[same_class] <= SAME_OBJECT).all()
    winner, row = np.unravel_index(logits.argmax(), logits.shape)
    assert classes[rows == row].tolist() == [winner]
    assert (own <= logits[classes, rows]).all()


def test_a_handicap_gives_a_box_to_the_other_class():
    contest, logits = Contest(np.array([[0.0, 0, 10, 10]])), np.array([[2.0], [1.0]])
    assert contest.kept(logits, np.array([0.0, 0]))[0].tolist() == [0]
    assert contest.kept(logits, np.array([-2.0, 0]))[0].tolist() == [1]
