"""Merge a region graph, round by round, into ever fewer regions.

As in Grundmann et al., each round describes the regions afresh and merges along the cheapest edges. They compare
histograms against a threshold that grows; we charge the variance that a merge adds (Ward's criterion), which
evens out the sizes and lets a level be given a number of segments.
"""

from dataclasses import dataclass

import numpy as np

from lakeapp.ingest.segments.graph import renumbered
from lakeapp.ingest.segments.pooling import group_spans
from lakeapp.models.compiled import compiled

ROUND_SHARE = 0.2  # of the edges, the cheapest, are tried in one round
VARIANCE_FLOOR = 4.0  # keeps the costs of equal colours apart, so that flat pictures merge evenly too
CONTACT_POWER = 0.5


@dataclass(frozen=True)
class Regions:
    """A level of the hierarchy. A description is a row of a weight and then the mean of some cues."""

    looks: np.ndarray  # descriptions by what every step has: colour and motion
    meanings: np.ndarray  # descriptions by what only samples have; the weight is 0 for a region in no sample
    spans: np.ndarray  # (regions, 2) first and last step
    edges: np.ndarray  # (edges, 3) region, higher region, contact
    numbers: np.ndarray  # for each region of the level below, the one here that holds it

    def __len__(self) -> int:
        return len(self.spans)


def coarsen(regions: Regions, most: int, most_spans: float = np.inf) -> Regions:
    """Merge down to `most` regions, whose lengths in steps add up to `most_spans` or less, and all in a sample."""
    numbers = np.arange(len(regions), dtype=np.int32)
    while len(regions.edges):
        looks, meanings, edges = regions.looks.copy(), regions.meanings.copy(), regions.edges
        spans = len(regions) + int(np.diff(regions.spans).sum())
        surplus = max(
            len(regions) - most, int(np.ceil(len(regions) * (1 - most_spans / spans))) if spans > most_spans else 0
        )
        costs = _costs(looks, meanings, edges, CONTACT_POWER)
        if surplus > 0:
            limit = np.partition(costs, rank := int(ROUND_SHARE * len(costs)))[rank]
            tried = np.flatnonzero(costs <= limit)
        else:
            tried = np.flatnonzero((meanings[edges[:, :2], 0] == 0).any(axis=1))
            limit, surplus = np.float32(np.inf), len(regions)
        if not len(tried):
            break
        # A cost's bits sort as the cost does, and the edge's number below them settles ties on every processor alike.
        order = np.sort(costs[tried].view(np.int32).astype(np.int64) << 32 | tried) & 0xFFFFFFFF
        roots = _merge(looks, meanings, edges, costs, order, limit, surplus)
        stays = roots == np.arange(len(roots))
        step = (np.cumsum(stays, dtype=np.int32) - 1)[roots]
        numbers = step[numbers]
        regions = Regions(
            looks[stays], meanings[stays], group_spans(step, regions.spans), renumbered(edges, step), step
        )
    return Regions(regions.looks, regions.meanings, regions.spans, regions.edges, numbers)


@compiled
def _added_variance(descriptions: np.ndarray, a: int, b: int) -> float:
    both = descriptions[a, 0] * descriptions[b, 0]
    if both == 0:
        return np.float32(0)
    distance = np.float32(VARIANCE_FLOOR)
    for cue in range(1, descriptions.shape[1]):
        distance += (descriptions[a, cue] - descriptions[b, cue]) ** 2
    return distance * both / (descriptions[a, 0] + descriptions[b, 0])


@compiled
def _absorb(descriptions: np.ndarray, a: int, b: int) -> None:
    if descriptions[b, 0] > 0:
        descriptions[a, 0] += descriptions[b, 0]
        share = descriptions[b, 0] / descriptions[a, 0]
        for cue in range(1, descriptions.shape[1]):
            descriptions[a, cue] += share * (descriptions[b, cue] - descriptions[a, cue])


@compiled
def _costs(looks: np.ndarray, meanings: np.ndarray, edges: np.ndarray, power: float) -> np.ndarray:
    """The variance that each merge would add, raised where the regions barely touch."""
    surfaces = np.zeros(len(looks), np.float32)
    for edge in range(len(edges)):
        surfaces[edges[edge, 0]] += edges[edge, 2]
        surfaces[edges[edge, 1]] += edges[edge, 2]
    costs = np.empty(len(edges), np.float32)
    for edge in range(len(edges)):
        a, b = edges[edge, 0], edges[edge, 1]
        apart = (min(surfaces[a], surfaces[b]) / edges[edge, 2]) ** power
        costs[edge] = apart * (_added_variance(looks, a, b) + _added_variance(meanings, a, b))
    return costs


@compiled
def _merge(
    looks: np.ndarray,
    meanings: np.ndarray,
    edges: np.ndarray,
    costs: np.ndarray,
    order: np.ndarray,
    limit: float,
    most: int,
) -> np.ndarray:
    """Make up to `most` merges along the edges in `order`. Returns the region that each has become part of."""
    roots = np.empty(len(looks), np.int32)
    for region in range(len(roots)):
        roots[region] = region
    merged = np.zeros(len(looks), np.bool_)
    for edge in order:
        a, b = edges[edge, 0], edges[edge, 1]
        if most and not merged[a] and not merged[b]:
            _absorb(looks, a, b)
            _absorb(meanings, a, b)
            roots[b] = a
            merged[a] = merged[b] = True
            most -= 1
    return roots
