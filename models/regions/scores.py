"""From the classifiers' logits to the chance that a box holds one whole object of its class.

A tag promises an object, so a box is judged against its class's best in the same frame more than on its own.
"""

from collections.abc import Mapping
from itertools import pairwise

import numpy as np
import polars as pl

from lakeapp.models.regions.classifiers import Classifiers
from lakeapp.models.regions.contest import DEPTH, Contest
from lakeapp.models.regions.regions import Regions

NESTED_LOSS = 0.6  # of its chance. However sure of the class the detector is, a part is not exported.

RELATIVE = 0.55  # how much of the threshold follows the frame's best box
FRAME_DEPTH = 2.5
SURE_LOGIT = 2.1
SPREAD = (1.5, 4.5)
MARGIN = (0.45, 1.6)  # below the best, at which a box is as likely right as wrong. It grows with the spread.
SLOPES = (1.5, 1.0)  # of the log-odds, below the threshold and above it
LEAST_SCORE = 0.003

# How far below the class's typical top logit a video's may lie, for it to be as likely as not to show the class.
CLAIMED, ANYWHERE, UNCLAIMED = 4.0, 2.0, 1.9
EARNING_SPREAD, EARNED = (2.2, 3.7), (-2.0, UNCLAIMED)
PRESENCE_SLOPE = 3.0
CARELESS = 0.15  # untagged appearances for each tag
FEWEST_TO_DOUBT = 5  # videos with a tag
OUTLIER, LEAST_SLACK = 2.5, 1.3  # in median deviations, and in logits


def candidates(
    regions: Regions,
    classifiers: Classifiers,
    claimed: Mapping[int, np.ndarray],
    judged: Mapping[int, tuple[str | None, str | None]],
) -> pl.DataFrame:
    """The boxes worth scoring, by iteration and class. `claimed` has each video's classes, and `judged` the label and
    the old label of each tracklet that a user judged."""
    parts: list[np.ndarray] = [np.zeros((0, 8))]
    is_judged, labels = np.isin(regions.tracklet_ids, list(judged)), np.array(classifiers.labels)
    # A class is looked for in videos without its tag only as far as it has been fitted to the footage.
    earned = np.where(classifiers.everywhere, ANYWHERE, np.interp(classifiers.spread, EARNING_SPREAD, EARNED))
    # Iterations that left a class as it was share its weights.
    moved = np.r_[[np.ones(len(labels), bool)], np.diff(classifiers.weights, axis=0).any(axis=-1)]
    distinct = classifiers.weights[moved]
    places = np.maximum.accumulate(np.where(moved, np.cumsum(moved).reshape(moved.shape) - 1, 0))
    for start, stop in pairwise(regions.frame_starts()):
        contest, by_weights = Contest(regions.boxes_xyxy[start:stop]), distinct @ regions.features[start:stop].T
        is_claimed = np.isin(np.arange(len(labels)), claimed.get(regions.video_ids[start], []))
        for iteration, slack in enumerate(np.where(is_claimed, CLAIMED, earned)):
            logits = by_weights[places[iteration]]
            for row in np.flatnonzero(is_judged[start:stop]):
                label, old_label = judged[regions.tracklet_ids[start + row]]
                logits[labels == old_label if label is None else labels != label, row] = -99
            tops, reach = logits.max(axis=1), np.where(is_claimed | classifiers.everywhere, DEPTH, 0.5)
            if len(present := np.flatnonzero(tops > classifiers.typical[iteration] - slack - reach)):
                # A class that the video does not claim must win clearly.
                own, rows, *values = contest.kept(logits[present], np.minimum(slack[present] - ANYWHERE, 0))
                own = present[own]
                columns = iteration, own, rows + start, *values, tops[own], slack[own], is_claimed[own]
                parts.append(np.column_stack(np.broadcast_arrays(*columns)))
    iterations, numbers, rows, logits, nested, tops, slacks, claims = np.concatenate(parts).T
    iterations, numbers, rows = iterations.astype(np.int32), numbers.astype(int), rows.astype(int)
    return pl.DataFrame(
        {
            "iteration": iterations,
            "label": pl.Series(classifiers.labels, dtype=pl.String).gather(numbers),
            "tracklet_id": regions.tracklet_ids[rows],
            "video_id": regions.video_ids[rows],
            "shot_id": regions.shot_ids[rows],
            "frame": regions.frames[rows],
            "logit": logits,
            "nested": nested,
            "frame_top": tops,
            "typical": classifiers.typical[iterations, numbers],
            "slack": slacks,
            "claimed": claims > 0,
            "everywhere": classifiers.everywhere[numbers],
            "margin": np.interp(classifiers.spread[iterations, numbers], SPREAD, MARGIN),
        }
    )


def scored(found: pl.DataFrame) -> pl.DataFrame:
    """One row for each iteration and tracklet with a chance worth keeping, under its likeliest label."""
    kind, video = ["iteration", "label"], ["iteration", "label", "video_id"]
    # The best few frames speak for a long video, as its single best box is a matter of luck.
    frame_top, top, claimed = pl.col("frame_top"), pl.col("top"), pl.col("claimed")
    videos = (
        found.unique([*video, "frame"])
        .group_by(video)
        .agg(
            pl.col("typical", "slack", "claimed", "everywhere").first(),
            top=frame_top.filter(frame_top >= frame_top.max() - 1.5).mean(),
        )
    )
    # Where a class's videos score much alike, one that lies well below them is wrongly tagged. That is believed as far
    # as the lake's tags are seen to be careless, by leaving out what is plainly there.
    plain = ~claimed & ~pl.col("everywhere") & (top > pl.col("typical") - pl.col("slack"))
    careless = (plain.sum() / (CARELESS * claimed.sum().clip(1))).clip(0, 1).over("iteration")
    deviation = (top - top.filter(claimed).median()).abs().filter(claimed).median().over(kind)
    outlier = pl.when(claimed & (claimed.sum().over(kind) >= FEWEST_TO_DOUBT)).then(OUTLIER * deviation)
    slack = (careless * outlier.clip(LEAST_SLACK, CLAIMED) + (1 - careless) * CLAIMED).fill_null(pl.col("slack"))
    videos = videos.select(*video, top, shown=_chance(PRESENCE_SLOPE * (top - pl.col("typical") + slack)))

    # An object's logit rises and falls from frame to frame, but far below its video's best it has left the picture.
    best = pl.max_horizontal(frame_top, top - FRAME_DEPTH)
    lead = pl.col("logit") - (RELATIVE * best + (1 - RELATIVE) * SURE_LOGIT - pl.col("margin"))
    score = _chance(SLOPES[0] * lead.clip(None, 0) + SLOPES[1] * lead.clip(0))
    score *= pl.col("shown") * (1 - NESTED_LOSS * pl.col("nested"))
    return (
        found.join(videos, video)
        .select(*video, "tracklet_id", "shot_id", "frame", score=score)
        .filter(pl.col("score") >= LEAST_SCORE)
        .sort("score", "label", descending=True)
        .unique(["iteration", "tracklet_id"], keep="first")
    )


def _chance(odds: pl.Expr) -> pl.Expr:
    return 1 / (1 + (-odds).exp())
