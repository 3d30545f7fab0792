"""MOTChallenge: boxes with identities. Frames, identities, classes and pixels all count from 1."""

import numpy as np

from lakeapp.export.folder import ExportFolder
from lakeapp.export.training_set import SPLITS, Format, TrainingSet, box_xywh

SEQUENCE_INFO = """[Sequence]
name={sequence}
imDir=img1
frameRate={rate}
seqLength={length}
imWidth={width}
imHeight={height}
imExt=.jpg
"""


def _write(data: TrainingSet, folder: ExportFolder) -> None:
    classes = "".join(" ".join(label.split()) + "\n" for label in data.labels)
    for pictures, things in data.by_sequence():
        root = "{split}/{sequence}".format_map(pictures[0])
        steps_s = np.diff([picture["time_s"] for picture in pictures])
        rate = max(1, round(1 / np.median(steps_s))) if steps_s.any() else 1
        folder.write(f"{root}/seqinfo.ini", SEQUENCE_INFO.format(**pictures[0], rate=rate, length=len(pictures)))
        lines = []
        for thing in things:
            left, top, width, height = box_xywh(thing)
            box = f"{left + 1:.2f},{top + 1:.2f},{width:.2f},{height:.2f}"
            # In ground truth the seventh column is no score: 1 says that the box counts.
            lines.append(f"{thing['position'] + 1},{thing['number']},{box},1,{thing['category_id']},1\n")
        folder.write(f"{root}/gt/gt.txt", "".join(lines))
        folder.write(f"{root}/gt/labels.txt", classes)
    for split in SPLITS:
        folder.write(f"seqmaps/{split}.txt", "name\n" + data.side(split).sequence_list)


MOT = Format("{split}/{sequence}/img1/{ordinal:06d}.jpg", _write, "seqmaps/train.txt")
