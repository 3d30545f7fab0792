"""A mask for each of the detector's likely boxes, where no segment classifier can be learned."""

import numpy as np
import pytest

from lakeapp.core.pictures import decode_rle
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
