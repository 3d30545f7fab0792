"""The benchmark's work in Pixeltable. It stores the vectors and not the frames, and embeds in batches."""

from functools import cache

import numpy as np
import PIL.Image
import pixeltable as pxt
from pixeltable.func import Batch
from pixeltable.functions.video import frame_iterator
from stopwatch import timed

SIZE = (392, 224)
MEAN, DEVIATION = np.float32([0.485, 0.456, 0.406]), np.float32([0.229, 0.224, 0.225])


@cache
def backbone(folder: str, precision: str):
    import torch
    from transformers import AutoModel

    return AutoModel.from_pretrained(folder, dtype=getattr(torch, precision)).eval()


@pxt.udf(batch_size=8)
def embedding(pictures: Batch[PIL.Image.Image], *, folder: str, precision: str) -> Batch[pxt.Array[(None,), pxt.Float]]:
    import torch

    model = backbone(folder, precision)
    pixels = np.stack([np.float32(picture.resize(SIZE, PIL.Image.Resampling.BILINEAR)) for picture in pictures])
    batch = torch.from_numpy((pixels / 255 - MEAN) / DEVIATION).permute(0, 3, 1, 2).to(model.dtype)
    with torch.inference_mode():
        return list(model(batch).pooler_output.float().numpy())


def embed(film: str, folder: str, precision: str) -> dict:
    videos = pxt.create_table("videos", {"video": pxt.Video}, if_exists="replace_force")
    frames = pxt.create_view("frames", videos, iterator=frame_iterator(videos.video, fps=2))
    frames.add_computed_column(embedding=embedding(frames.frame, folder=folder, precision=precision))
    videos.insert([{"video": film}])
    return {"frames": frames.count()}


def load_and_count(file: str, name: str) -> dict:
    pxt.init()  # Starting its server is part of the process, but not of the load.
    return timed(lambda: pxt.create_table(name, source=file), lambda: count(name))


def count(name: str) -> dict:
    boxes = pxt.get_table(name)
    groups = boxes.where(boxes.score > 0.5).group_by(boxes.label)
    rows = groups.select(boxes.label, boxes=pxt.functions.count(boxes.score)).collect()
    return {"counts": {row["label"]: row["boxes"] for row in rows}}
