"""The classifiers and their names, as one row of `classifiers`."""

from collections.abc import Mapping, Sequence

import numpy as np
import pyarrow as pa
import torch
from safetensors.numpy import load, save

from lakeapp.models.em.beliefs import UNNAMED
from lakeapp.models.em.classifiers import Classifiers
from lakeapp.models.em.naming import Names
from lakeapp.models.shared.reuse import from_json_array, json_array

NAME = "appearance"
NO_SHOT = -1


def pack(classifiers: Classifiers, names: Names, words: Sequence[str]) -> pa.Table:
    """Only the words that name a category are kept, so that the narration does not outlive a removed video."""
    named = names.word != UNNAMED
    kept = np.unique(names.word[named])
    arrays = {
        "vectors": classifiers.vectors.half().cpu().numpy(),
        "category": classifiers.category,
        "word": np.where(named, np.searchsorted(kept, names.word), UNNAMED),
        "confidence": names.confidence,
        "words": json_array([words[word] for word in kept]),
    }
    return pa.table({"name": [NAME], "weights": [save(arrays)]})


def unpack(stored: Mapping[str, bytes], device: str) -> tuple[Classifiers, Names, list[str]]:
    arrays = load(stored[NAME])
    vectors, category = torch.tensor(arrays["vectors"], dtype=torch.float32, device=device), arrays["category"]
    return (
        Classifiers(vectors, category, np.full(len(category), NO_SHOT)),
        Names(arrays["word"], arrays["confidence"]),
        from_json_array(arrays["words"]),
    )
