"""Refine a chunk's seeds, and make rows of `masks` and `segment_scores`."""

from concurrent.futures import ThreadPoolExecutor
from typing import Any

import cv2
import duckdb
import numpy as np
import pyarrow as pa
import torch
from scipy.special import expit, logit, ndtr

from lakeapp.core.pictures import decode_image, decode_png, encode_rle, mask_iou
from lakeapp.core.settings.masks import MaskSettings
from lakeapp.core.settings.models import ModelSettings
from lakeapp.models.masks.boxes import Box, boxes_of, seeds_for_boxes
from lakeapp.models.masks.chunks import Chunk, Frame
from lakeapp.models.masks.graphcut import graph_cut
from lakeapp.models.masks.seeds import SURE_ODDS, Seed, Seeder
from lakeapp.models.pretrained.sam import Sam
from lakeapp.models.shared.batches import Batches
from lakeapp.sql import query

SAME_SEED = 0.9  # Seeds that overlap this much, as those of synonyms do, are refined once.
GUESS_SPREAD = 0.15  # how far a guess at a mask's IoU errs
FOREGROUND_ODDS = logit(np.arange(256) / 255).clip(-SURE_ODDS, SURE_ODDS).astype(np.float32)  # by grey level


class MaskMaker:
    def __init__(self, db: duckdb.DuckDBPyConnection, settings: MaskSettings, models: ModelSettings) -> None:
        self._db, self._settings = db, settings
        self._sam = Sam(models) if settings.refine == "sam" else None

    def tables(self, chunk: Chunk, seeders: list[Seeder]) -> Batches:
        for seeder in seeders:
            rows, scores = seeder.segment_scores()
            ids = {"segment_id": chunk.segments.ids[rows], "video_id": chunk.segments.video_ids[rows]}
            yield "segment_scores", pa.table(ids | {"label": pa.repeat(seeder.label, len(rows)), "score": scores})

        shot_ids, boxes = set().union(*(seeder.shot_ids for seeder in seeders)), boxes_of(self._db, chunk)
        frames = [own for own in chunk.frames if own.shot_id in shot_ids or (own.video_id, own.number) in boxes]
        if not frames:
            return
        params = {"video_ids": [frame.video_id for frame in frames], "frames": [frame.number for frame in frames]}
        pictures = self._db.sql(query("segments/pictures"), params=params).fetchall()

        def draw(frame: Frame, row: tuple[bytes, bytes]) -> list[dict[str, Any]]:
            return self._masks(frame, chunk, seeders, boxes.get((frame.video_id, frame.number), []), *row)

        # SAM spreads one frame over the cores itself.
        with ThreadPoolExecutor(1 if self._sam else torch.get_num_threads()) as threads:
            if masks := [mask for own in threads.map(draw, frames, pictures) for mask in own]:
                yield "masks", pa.Table.from_pylist(masks)

    def _masks(
        self, frame: Frame, chunk: Chunk, seeders: list[Seeder], boxes: list[Box], jpeg: bytes, png: bytes
    ) -> list[dict[str, Any]]:
        image = decode_image(jpeg)
        size = image.shape[1], image.shape[0]
        foreground = cv2.resize(FOREGROUND_ODDS[decode_png(png)], size) if self._settings.pretrained else None
        seeds = [
            (seeder.label, seed)
            for seeder in seeders
            if frame.shot_id in seeder.shot_ids
            for seed in seeder.seeds(frame, size, foreground)
        ]
        if boxes and foreground is not None:
            seeds = seeds_for_boxes(frame, chunk.segments, boxes, seeds, foreground)
        distinct, copies = _distinct([seed for _, seed in seeds])
        outlines = self._refine(image, distinct)
        rows, tracks = [], {box.track_id for box in boxes}
        for (label, seed), copy in zip(seeds, copies, strict=True):
            mask = cv2.resize(outlines[copy], frame.video_size) > 0
            x, y, width, height = cv2.boundingRect(mask.view(np.uint8))
            if width:
                score = _score(seed, outlines[copy] > 0) if seed.track_id not in tracks else seed.chance
                rows.append(
                    {"video_id": frame.video_id, "frame": frame.number, "label": label, "track_id": seed.track_id}
                    | {"score": score, "rle": encode_rle(mask)}
                    | {"x1": x, "y1": y, "x2": x + width, "y2": y + height}
                )
        return rows

    def _refine(self, image: np.ndarray, seeds: list[Seed]) -> list[np.ndarray]:
        if self._settings.refine == "none" or not seeds:
            return [seed.odds for seed in seeds]
        cuts = [graph_cut(image, seed.odds) for seed in seeds]
        return self._sam.refine(image, cuts, [seed.box_xyxy for seed in seeds]) if self._sam else cuts


def _distinct(seeds: list[Seed]) -> tuple[list[Seed], list[int]]:
    """The seeds that differ, and for each seed the number of the one that stands for it. Those of boxes all differ."""
    distinct: list[Seed] = []
    copies = []
    for seed in seeds:
        others = enumerate(distinct if seed.box_xyxy is None else [])
        same = (number for number, other in others if mask_iou(seed.odds > 0, other.odds > 0) >= SAME_SEED)
        copies.append(next(same, len(distinct)))
        if copies[-1] == len(distinct):
            distinct.append(seed)
    return distinct, copies


def _score(seed: Seed, mask: np.ndarray) -> float:
    """The chance that the label is right and the IoU over a half. The seed's chances at each pixel guess the IoU."""
    inside = mask[::2, ::2]
    chances = expit(seed.odds[::2, ::2]) - expit(-SURE_ODDS)
    iou = chances[inside].sum() / max(inside.sum() + chances[~inside].sum(), 1)
    return float(seed.chance * ndtr((iou - 0.5) / GUESS_SPREAD))
