"""COCO, and YouTube-VIS, which is COCO for videos."""

import json
from itertools import groupby
from operator import itemgetter

from pycocotools import mask as coco_mask

from lakeapp.export.folder import ExportFolder
from lakeapp.export.training_set import SPLITS, Format, Row, TrainingSet, box_xywh

HEADER = {"info": {"description": "Model-labelled by lake"}, "licenses": []}


def _write_coco(data: TrainingSet, folder: ExportFolder) -> None:
    images: list[Row] = []
    annotations: list[Row] = []
    for picture, things in data.by_picture():
        place = {key: picture[key] for key in ("width", "height", "video_id", "frame", "time_s", "split")}
        images.append({"id": picture["image_id"], "file_name": picture["file"], "video": picture["name"]} | place)
        for thing in things:
            annotations.append(
                {"id": len(annotations) + 1, "image_id": picture["image_id"], "category_id": thing["category_id"]}
                | {"bbox": box_xywh(thing), "area": _area(thing), "segmentation": _mask(thing) or [], "iscrowd": 0}
                | {"score": round(thing["score"], 4), "track_id": thing["track_id"]}
            )
    for name, splits in {"annotations": SPLITS, "train": ["train"], "val": ["val"]}.items():
        index = {
            "categories": data.categories,
            "images": [image for image in images if image["split"] in splits],
            "annotations": [own for own in annotations if images[own["image_id"] - 1]["split"] in splits],
        }
        folder.write(f"{name}.json", json.dumps(HEADER | index))


def _write_ytvis(data: TrainingSet, folder: ExportFolder) -> None:
    for split in SPLITS:
        videos: list[Row] = []
        annotations: list[Row] = []
        for pictures, things in data.side(split).by_sequence():
            size = {key: pictures[0][key] for key in ("width", "height")} | {"length": len(pictures)}
            names = [picture["file"].removeprefix(f"{split}/JPEGImages/") for picture in pictures]
            videos.append({"id": len(videos) + 1, "file_names": names, "video": pictures[0]["name"]} | size)
            for _, own in groupby(sorted(things, key=itemgetter("number")), itemgetter("number")):
                seen = {thing["position"]: thing for thing in own}
                best = max(seen.values(), key=itemgetter("score"))
                by_frame = {
                    key: [value(seen[at]) if at in seen else None for at in range(len(pictures))]
                    for key, value in (("bboxes", box_xywh), ("segmentations", _mask), ("areas", _area))
                }
                ids = {"id": len(annotations) + 1, "video_id": len(videos), "category_id": best["category_id"]}
                extra = {"iscrowd": 0, "score": round(best["score"], 4), "track_id": best["track_id"]}
                annotations.append(ids | size | by_frame | extra)
        index = {"categories": data.categories, "videos": videos, "annotations": annotations}
        folder.write(f"{split}/instances.json", json.dumps(HEADER | index))


def _mask(thing: Row) -> Row | None:
    return {"size": [thing["height"], thing["width"]], "counts": thing["rle"]} if thing["rle"] else None


def _area(thing: Row) -> float:
    _, _, width, height = box_xywh(thing)
    return int(coco_mask.area(mask)) if (mask := _mask(thing)) else round(width * height, 2)


COCO = Format("images/{split}/{stem}_{frame:06d}.jpg", _write_coco, "annotations.json")
YTVIS = Format("{split}/JPEGImages/{sequence}/{frame:06d}.jpg", _write_ytvis, "train/instances.json")
