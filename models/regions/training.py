"""Decide which labels the footage bears out, and fit a classifier for each."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace
from itertools import batched
from typing import NamedTuple

import numpy as np

from lakeapp.core.boxes import box_area
from lakeapp.core.progress import Report
from lakeapp.models.regions import prototypes
from lakeapp.models.regions.bags import Bags, Evidence
from lakeapp.models.regions.classifiers import Classifiers
from lakeapp.models.regions.mil import Fitter
from lakeapp.models.regions.names import Name
from lakeapp.models.regions.prototypes import Exemplars
from lakeapp.models.regions.regions import Regions
from lakeapp.models.shared.held_out import beats_chance

OFFSET = 3.0  # The detector's logit is about minus this where it is as likely right as wrong.
HALF_SUPPORT = 12  # With this many bags on each side, the footage and the name count alike.
SEEN = -2.0  # A name that gets this logit in most of its videos is one that the detector knows.
GLIMPSED = -5.5  # This is enough for a real word, whose object may be small, or for one that tells its videos apart.
USUAL, FEWEST_TO_COMPARE = 0.8, 10  # But a tag that is only glimpsed must outscore this share of the other videos.
UNSEEN_GAP = 3.5  # A video that is below that, and this far below its label's best, is left out of the fit.
SAID_GAP = 2.0  # A noun that is only mentioned must score this much more while it is said than otherwise.
PLACE_SHARE = 0.85  # A vague noun whose best box fills this much of the picture names a place.
STANDS_OUT = 2.0  # The detector doubts large objects, which are those that the figure source finds best.
LEAST_TRUST = 0.45  # the name's share of the start, against objectness, when bags are plenty
FOLDS = 3
FEWEST_TO_TEST = 3
MOST_FITTED = 100  # After this many labels, one with too few bags to test keeps to its name, if that is plain.
NAMES_AT_ONCE = 256
NOT_AN_OBJECT = "not an object"
TOO_VAGUE = "may be no object, and is on too few videos to tell"
NOT_PREDICTED = "the detector does not see it, and too little in the footage predicts it"


class Fit(NamedTuple):
    """One label's part of `Classifiers`, by iteration."""

    weights: np.ndarray
    typical: np.ndarray


class Trainer:
    """A label is fitted to its bags if they bear it out. If not, one that a user asked for becomes a prototype."""

    def __init__(self, regions: Regions, evidence: Evidence, taught: Collection[str], iterations: int) -> None:
        self._regions, self._evidence, self._taught, self._iterations = regions, evidence, taught, iterations
        self._fitter = Fitter(regions, evidence.bag_of)
        self.skipped: dict[str, list[str]] = defaultdict(list)  # tags, by the reason

    def train(self, names: Mapping[str, Name | None], kept: Mapping[str, Fit], report: Report) -> Classifiers:
        """`names` has each label to fit, with None if names are not read. `kept` are those of an earlier run."""
        fits, exemplars = dict(kept), {}
        for done, (label, name, bags, tops) in enumerate(self._candidates(names)):
            report("Fitting region classifiers", done, len(names))
            minor = len(fits) >= MOST_FITTED and bags.support < FEWEST_TO_TEST and not self._is_wanted(label)
            if self._is_only(label, "mention"):
                if name and _shows_when_said(name, tops, bags):
                    fits[label] = self._from_name(label, name, tops, bags, minor=minor)
            elif name and minor and name.is_vague:
                self._skip(label, TOO_VAGUE)
            elif name and self._is_known(label, name, tops, bags):
                unproven = self._is_unproven(label, tops, bags)
                fits[label] = self._from_name(label, name, tops, bags, minor=minor or unproven)
            elif fit := self._from_objectness(label, bags):
                fits[label] = fit
            elif self._is_wanted(label) and (name or len(bags.accepted) or len(bags.examples)):
                exemplars[label] = Exemplars.of(self._regions, name.weights if name else None, bags)
            else:
                self._skip(label, NOT_PREDICTED)
        if exemplars:
            fits |= self._prototypes(exemplars, fits)
        report("Fitting region classifiers", 1, 1)
        ordered = {label: fits[label] for label in [*kept, *names] if label in fits}
        return self._stacked(ordered, {*self._taught, *exemplars})

    def _candidates(self, names: Mapping[str, Name | None]) -> Iterator[tuple[str, Name | None, Bags, np.ndarray]]:
        """The labels that may be objects, the commonest first, each with its name's top logit in every bag."""
        labels, width = [], self._regions.vector_width
        for label, name in names.items():
            kinds = self._evidence.kinds[label]
            if (
                name
                and not (self._is_wanted(label) or "narration" in kinds)
                and name.is_abstract(as_tag="tag" in kinds)
            ):
                self._skip(label, NOT_AN_OBJECT)
            else:
                labels.append(label)
        bags = {label: self._evidence.bags(label) for label in labels}
        for batch in batched(sorted(labels, key=lambda label: -bags[label].support), NAMES_AT_ONCE):
            own = [names[label] for label in batch]
            queries = np.array([name.weights[:width] if name else np.zeros(width) for name in own], np.float32)
            tops = self._fitter.bag_tops(self._regions.features[:, :width] @ queries.T)
            yield from zip(batch, own, map(bags.__getitem__, batch), tops.T, strict=True)

    def _is_wanted(self, label: str) -> bool:
        return label in self._taught or "correction" in self._evidence.kinds[label]

    def _is_only(self, label: str, kind: str) -> bool:
        """Whether nothing but claims of this kind speaks for the label."""
        return self._evidence.kinds[label] == {kind} and label not in self._taught

    def _from_name(self, label: str, name: Name, tops: np.ndarray, bags: Bags, *, minor: bool) -> Fit:
        alone = _start(name.weights, 1)
        if not bags.positive.any() or minor:
            typical = OFFSET + (np.median(tops[bags.positive]) if bags.positive.any() else SEEN)
            return Fit(np.tile(alone, (self._iterations + 1, 1)), np.full(self._iterations + 1, typical))
        # A fit would find something even in a wrongly tagged video.
        unseen = tops < min(GLIMPSED, tops[bags.positive].max() - UNSEEN_GAP)
        bags = replace(bags, positive=bags.positive & ~unseen)
        if label in self._taught or self._is_only(label, "mention"):  # Then silence is no sign of absence.
            bags = replace(bags, negative=bags.negative & (tops < SEEN))
        share = bags.support**2 / (bags.support**2 + HALF_SUPPORT**2)
        weights = self._fitter.fit(_start(name.weights, 1 - share * (1 - LEAST_TRUST)), bags, self._iterations)
        weights[0] = alone
        return self._with_typical(weights, bags)

    def _from_objectness(self, label: str, bags: Bags) -> Fit | None:
        start = _start(np.zeros_like(self._regions.features[0]), 0)
        narrated = "narration" in self._evidence.kinds[label] and bags.positive.any()
        if narrated or self._predicts_held_out(start, bags):
            return self._with_typical(self._fitter.fit(start, bags, self._iterations), bags)
        return None

    def _with_typical(self, weights: np.ndarray, bags: Bags) -> Fit:
        return Fit(weights, np.median(self._fitter.tops_of(weights.T, bags.positive), axis=0))

    def _prototypes(self, exemplars: Mapping[str, Exemplars], fits: Mapping[str, Fit]) -> dict[str, Fit]:
        rivals = np.full(len(self._regions.features), -np.inf)
        for fit in fits.values():
            rivals = np.maximum(rivals, self._regions.features @ fit.weights[-1])
        learned = prototypes.learn(self._regions, self._fitter, list(exemplars.values()), rivals)
        typical = np.full(self._iterations + 1, prototypes.TYPICAL)
        return {
            label: Fit(np.stack([first, *[last] * self._iterations]), typical)
            for label, first, last in zip(exemplars, *learned, strict=True)
        }

    def _stacked(self, fits: Mapping[str, Fit], everywhere: Collection[str]) -> Classifiers:
        shape = len(fits), self._iterations + 1
        weights = np.array([fit.weights for fit in fits.values()], np.float32)
        weights = weights.reshape(*shape, self._regions.features.shape[1]).swapaxes(0, 1)
        # A name says nothing of the backbone's vector, so its weights are all from the fit.
        spread = np.linalg.norm(weights[..., self._regions.vector_width : -3], axis=-1)
        typical = np.reshape([fit.typical for fit in fits.values()], shape).T
        return Classifiers(
            list(fits), weights, spread, typical, np.array([label in everywhere for label in fits], bool)
        )

    def _is_known(self, label: str, name: Name, tops: np.ndarray, bags: Bags) -> bool:
        """Whether the detector sees something under this name where it is claimed. Any invented word sees a little."""
        if not bags.positive.any():  # In a large lake, the sample may hold none of a rare tag's videos.
            return not self._is_wanted(label) and name.is_real and not name.is_abstract(as_tag=False)
        seen = np.median(tops[bags.positive])
        if name.is_vague and self._is_only(label, "caption"):
            rare = bags.positive.sum() < FEWEST_TO_TEST
            if (rare and seen < SEEN) or np.median(self._best_shares(name, bags)) >= PLACE_SHARE:
                return False
        if seen >= SEEN or seen < GLIMPSED:
            return bool(seen >= SEEN)
        unshown = self._is_only(label, "tag") and _as_elsewhere(tops, bags)
        return (name.is_real and not unshown) or self._beats_chance(tops, bags)

    def _is_unproven(self, label: str, tops: np.ndarray, bags: Bags) -> bool:
        """A fit would make a class of whatever such a tag's few videos share, and then find that in others too."""
        glimpsed = bags.positive.any() and np.median(tops[bags.positive]) < SEEN
        return bool(self._is_only(label, "tag") and glimpsed and not self._beats_chance(tops, bags))

    def _best_shares(self, name: Name, bags: Bags) -> list[float]:
        """For each positive bag, the area of the name's best box against the picture's, as far as boxes reach."""
        shares = []
        for rows in self._fitter.rows_of(bags.positive):
            boxes_xyxy, best = self._regions.boxes_xyxy[rows], (self._regions.features[rows] @ name.weights).argmax()
            shares.append(float(box_area(boxes_xyxy[best]) / boxes_xyxy[:, 2:].max(axis=0).prod()))
        return shares

    def _beats_chance(self, tops: np.ndarray, bags: Bags) -> bool:
        labelled = bags.positive | bags.negative
        return beats_chance(tops[labelled], self._evidence.video_ids[labelled], bags.positive[labelled])

    def _predicts_held_out(self, start: np.ndarray, bags: Bags) -> bool:
        if bags.support < FEWEST_TO_TEST:
            return False
        _, first, own = np.unique(self._evidence.video_ids, return_index=True, return_inverse=True)
        folds = (np.argsort(np.argsort(bags.positive[first], kind="stable")) % FOLDS)[own]
        scores, bags = np.zeros(len(folds)), bags.without_rejected()
        for fold in range(FOLDS):
            rest = replace(bags, positive=bags.positive & (folds != fold), negative=bags.negative & (folds != fold))
            tops = self._fitter.tops_of(self._fitter.fit(start, rest, 1)[-1], folds == fold)
            scores[folds == fold] = tops - tops.mean()
        return self._beats_chance(scores, bags)

    def _skip(self, label: str, reason: str) -> None:
        if "tag" in self._evidence.kinds[label]:
            self.skipped[reason].append(label)


def _shows_when_said(name: Name, tops: np.ndarray, bags: Bags) -> bool:
    """Whether a narration's noun is plainly seen while it is said, and clearly less at other times."""
    if name.is_vague or not (bags.positive.any() and bags.negative.any()):
        return False
    return bool(np.median(tops[bags.positive]) >= max(SEEN, np.median(tops[bags.negative]) + SAID_GAP))


def _as_elsewhere(tops: np.ndarray, bags: Bags) -> bool:
    """Whether a name scores in its videos much as in the rest, as a tag for something that is not shown does."""
    others = tops[bags.negative]
    return len(others) >= FEWEST_TO_COMPARE and np.median(tops[bags.positive]) < np.quantile(others, USUAL)


def _start(name: np.ndarray, trust: float) -> np.ndarray:
    """A name's logit mixed with objectness, which is all that there is to start from if the name is unknown."""
    start = name * np.float32(trust)
    start[-3:] = STANDS_OUT, 1 - trust, OFFSET
    return start
