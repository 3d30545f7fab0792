"""The classifiers and their names, as one row of `classifiers`."""

import json
from collections.abc import Mapping, Sequence

import numpy as np
import pyarrow as pa
import torch
from safetensors.numpy import load, save

from lakeapp.models.em.classifiers import Classifiers
from lakeapp.models.em.naming import Names

NAME = "appearance"
NO_SHOT = -1


def pack(classifiers: Classifiers, names: Names, words: Sequence[str]) -> pa.Table:
    arrays = {
        "vectors": classifiers.vectors.half().cpu().numpy(),
        "category": classifiers.category,
        "word": names.word,
        "confidence": names.confidence,
        "words": np.frombuffer(json.dumps(list(words)).encode(), np.uint8),
    }
    return pa.table({"name": [NAME], "weights": [save(arrays)]})


def unpack(stored: Mapping[str, bytes], device: str) -> tuple[Classifiers, Names, list[str]]:
    arrays = load(stored[NAME])
    vectors, category = torch.tensor(arrays["vectors"], dtype=torch.float32, device=device), arrays["category"]
    return (
        Classifiers(vectors, category, np.full(len(category), NO_SHOT)),
        Names(arrays["word"], arrays["confidence"]),
        json.loads(arrays["words"].tobytes()),
    )
