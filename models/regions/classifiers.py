"""The region classifiers, and their row of `classifiers`."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pyarrow as pa
from safetensors.numpy import load, save

from lakeapp.models.shared.reuse import Basis, from_json_array, json_array

NAME = "regions"


@dataclass(frozen=True)
class Classifiers:
    """A logit is the dot product of weights with `Regions.features`. A video's top logit is about 0 when in doubt."""

    labels: list[str]
    weights: np.ndarray  # [iterations + 1, labels, features]
    spread: np.ndarray  # [iterations + 1, labels]: how far the fit has moved a classifier, which spreads its logits
    typical: np.ndarray  # [iterations + 1, labels]: the median top logit of the bags that show it
    everywhere: np.ndarray  # [labels]: whether it was taught, and so is looked for in videos that do not claim it

    def for_prediction(self) -> Self:
        """The last iteration, with every class looked for in every video."""
        last = {name: getattr(self, name)[-1:] for name in ("weights", "spread", "typical")}
        return replace(self, **last, everywhere=np.ones(len(self.labels), bool))

    def row(self, basis: Basis) -> pa.Table:
        arrays = vars(self) | {"labels": json_array(self.labels), "basis": basis.to_array()}
        return pa.table({"name": [NAME], "weights": [save({k: np.ascontiguousarray(v) for k, v in arrays.items()})]})

    @classmethod
    def from_bytes(cls, data: bytes) -> tuple[Self, Basis]:
        arrays = load(data)
        labels, basis = from_json_array(arrays.pop("labels")), Basis.from_array(arrays.pop("basis"))
        return cls(labels, **arrays), basis
