"""What labels' names say before any footage is seen."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from lakeapp.core.vectors import unit
from lakeapp.models.pretrained.detector import queries
from lakeapp.models.pretrained.prior import concreteness
from lakeapp.models.shared.words import COMMON, REAL, frequency

# Below these log-odds a common word is no object. A tag is likelier to mean one than a caption's noun is.
ABSTRACT_TAG, ABSTRACT_NOUN = -2.0, 0.0
VAGUE = 1.5  # Below this it may be either: "oven" and "person" are, like "bedroom" and "fabric".


@dataclass(frozen=True)
class Name:
    weights: np.ndarray  # of its query alone, over `Regions.features`
    concreteness: float
    frequency: float  # of its rarest word

    @property
    def is_real(self) -> bool:
        """Whether it is a common word, or a rarer one for an object."""
        return self.frequency >= COMMON or (self.frequency >= REAL and self.concreteness >= ABSTRACT_NOUN)

    @property
    def is_vague(self) -> bool:
        return self.concreteness < VAGUE

    def is_abstract(self, *, as_tag: bool) -> bool:
        return self.frequency >= COMMON and self.concreteness < (ABSTRACT_TAG if as_tag else ABSTRACT_NOUN)


def read_names(labels: list[str], other_words: Mapping[str, Sequence[str]], detector: str, width: int) -> list[Name]:
    """A label's other words together count as much as it does. `width` is the number of features."""
    words = list(dict.fromkeys([*labels, *(word for own in other_words.values() for word in own)]))
    by_word = queries(detector, words)
    own = by_word[: len(labels)].copy()
    for number, label in enumerate(labels):
        if others := [words.index(word) for word in other_words.get(label, ())]:
            own[number, :-1] = unit(own[number, :-1] + by_word[others, :-1].mean(axis=0))
    weights = np.pad(own, [(0, 0), (0, width - own.shape[1])])
    return list(map(Name, weights, concreteness(own, partial(queries, detector)), map(frequency, labels)))
