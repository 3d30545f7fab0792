"""A mask for each of the detector's likely boxes, where no segment classifier can be learned."""

import numpy as np
import pytest

from lakeapp.core.pictures import decode_rle
from lakeapp.core.vectors import unit
from lakeapp.models.masks.boxes import Box, seeds_for_boxes
from lakeapp.models.masks.chunks import Frame, Segments
from lakeapp.models.segment_maps import SegmentMap
from tests.support.squares import corners, filled
from tests.support.synthetic import add_run, make_lake
from tests.support.uploads import SIZE, add_upload, box, overlap, shot_id

DISC, SPECK, DOUBTFUL = 1, 2, 3
SPECK_BOX = (4, 4, 14, 12)


@pytest.mark.parametrize("refine", ["none", "graphcut"])
def test_each_likely_box_gets_a_mask_of_its_own(tmp_path, refine):
    boxes = {DISC: box(1, 0), SPECK: corners(SPECK_BOX), DOUBTFUL: corners((150, 90, 190, 125))}

    def add_regions(tables):
        rows = [{"tracklet_id": key, "source": "detector", "objectness": 0.5} for key in boxes]
        tables["region_tracklets"] = [
            row | {"shot_id": shot_id(1, 0), "start_frame": 0, "end_frame": 9} for row in rows
        ]
        tables["region_proposals"] = [row | {"frame": 0} | boxes[row["tracklet_id"]] for row in rows]

    lake = make_lake(tmp_path / "lake")
    add_upload(lake, 1, ["ball"], edit=add_regions)
    row = {"iteration": 0, "video_id": 1, "label": "ball"}
    scores = {DISC: 0.9, SPECK: 0.8, DOUBTFUL: 0.01}
    add_run(lake, labels=[row | {"tracklet_id": key, "track_id": key, "score": own} for key, own in scores.items()])
    lake.train("segments", prior=False, refine=refine)

    disc, speck = lake.sql("FROM masks ORDER BY track_id").to_dicts()
    assert [(mask["track_id"], mask["label"]) for mask in (disc, speck)] == [(DISC, "ball"), (SPECK, "ball")]
    assert overlap(disc) > 0.75
    mask, inside = decode_rle(speck["rle"], SIZE), filled(SPECK_BOX, SIZE)
    assert (mask & inside).sum() / (mask | inside).sum() > 0.5


def test_a_map_with_as_many_segments_as_a_byte_holds_still_shapes_a_box():
    def seed(dtype):
        ordinals = np.arange(256, dtype=dtype).reshape(16, 16)
        frame = Frame(1, 0, 1, (160, 160), SegmentMap(ordinals, 1000, (0, 0, 160, 160)), [], np.zeros((0, 4)), [])
        segments = Segments(1000 + np.arange(256), None, None, None, np.eye(256), None, None)
        [(_, found)] = seeds_for_boxes(
            frame, segments, [Box("cat", 1, 0.9, [28, 28, 92, 92])], [], np.zeros((160, 160))
        )
        return found.odds

    np.testing.assert_array_equal(seed(np.uint8), seed(np.uint16))


@pytest.mark.parametrize("seed", range(5))
def test_a_box_takes_the_corner_that_looks_like_its_middle_and_leaves_the_one_that_does_not(seed):
    random, ordinals = np.random.default_rng(seed), np.arange(100).reshape(10, 10)
    on_object = np.zeros((10, 10), bool)
    on_object[3:7, 3:7] = on_object[2, 2] = True
    features = unit(np.eye(16)[on_object.ravel().astype(int)] + random.normal(0, 0.05, (100, 16)))
    frame = Frame(1, 0, 1, (100, 100), SegmentMap(ordinals, 0, (0, 0, 100, 100)), [], np.zeros((0, 4)), [])
    segments = Segments(np.arange(100), None, None, None, features, None, None)
    [(_, found)] = seeds_for_boxes(frame, segments, [Box("cat", 1, 0.9, [20, 20, 80, 80])], [], np.zeros((100, 100)))
    assert np.array_equal(found.odds[5::10, 5::10] > 0, on_object)


def test_an_object_that_the_detector_missed_gets_a_mask_from_its_tags_other_tracks(tmp_path):
    def add_region(tables):
        row = {"tracklet_id": video, "source": "detector", "objectness": 0.5}
        tables["region_tracklets"] = [row | {"shot_id": shot_id(video, 0), "start_frame": 0, "end_frame": 9}]
        tables["region_proposals"] = [row | {"frame": 0} | box(video, 0)]
        tables["regions"] = [{"tracklet_id": video, "frame": 0}]

    lake, tracked, missed = make_lake(tmp_path / "lake"), range(1, 7), 7
    for video in range(1, 21):
        shots = ["dog" if video <= missed else f"other {video}", f"stray {video}", f"strange {video}"]
        add_upload(lake, video, shots, ["dog"] * (video <= missed), edit=add_region)
    row = {"iteration": 0, "label": "dog", "score": 0.9}
    add_run(lake, labels=[row | dict.fromkeys(["video_id", "tracklet_id", "track_id"], video) for video in tracked])
    lake.train("segments", prior=False)

    masks = lake.sql("FROM masks ORDER BY video_id").to_dicts()
    assert [(mask["video_id"], mask["track_id"]) for mask in masks] == [*zip(tracked, tracked, strict=True), (7, None)]
    assert overlap(masks[-1]) > 0.75
