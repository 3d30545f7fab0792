"""Which word is a category's name, if any is."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array
from scipy.special import expit, softmax

from lakeapp.models.em.beliefs import UNNAMED, shares
from lakeapp.models.em.narration import Evidence, Narration
from lakeapp.models.em.observations import BACKGROUND

NEVER_NEAR = -2.0  # The evidence for a word that is never said near a category.
SCORE_POWER = 2.0  # A word's chance of being a name grows as this power of its tf-idf.
UNNAMED_SHARE = 0.1  # A category with this share of a film's screen time is as likely to be named as not.
TIMING_BESIDE_PICTURES = 0.25  # Where the image-text model has looked, timing only settles close calls.
LEAST_MARGIN = 1.0
SAME_THING = 3.0  # Two words whose margins are closer than this describe a picture about equally well.
LEAST_CONFIDENCE = 0.4


@dataclass(frozen=True)
class Names:
    """For each category."""

    word: np.ndarray  # its place in `Vocabulary.words`, or UNNAMED
    confidence: np.ndarray


class Vocabulary:
    """The words that may become labels: the films' keywords, their head nouns, and the labels that users gave."""

    def __init__(self, narration: Narration, given: Sequence[str] = ()) -> None:
        terms = narration.terms
        self.words: list[str] = sorted({*terms.keyword, *terms.head, *given})
        self._places = {word: place for place, word in enumerate(self.words)}
        self.of_term, self.head_of_term = self.find(terms.keyword), self.find(terms.head)
        compounds = np.unique([self.of_term, self.head_of_term], axis=1)
        self.compounds, self.heads = compounds[:, compounds[0] != compounds[1]]

        films, self._film = np.unique(narration.video_id, return_inverse=True)
        self._length_s = narration.length_s
        film_of_term = np.searchsorted(films, terms.video_id)
        self._in_film = shares(film_of_term, self.of_term, terms.score**SCORE_POWER, (len(films), len(self.words)))

    def find(self, words: Sequence[str] | np.ndarray) -> np.ndarray:
        return np.array([self._places[word] for word in words], int)

    def expected(self, category: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
        """Before any timing: each word's chance of being each category's name, and the category's share of a film."""
        films = self._in_film.shape[0]
        chances = (shares(category, self._film, self._length_s, (count, films)) @ self._in_film).toarray()
        return chances, shares(self._film, category, self._length_s, (films, count)).max(0).toarray()

    def timing(self, heard: Evidence, count: int) -> np.ndarray:
        """The evidence of all films together, [categories, words]. Any one film may use the word for something else."""
        cells, shape = (heard.category, self.of_term[heard.term]), (count, len(self.words))
        summed = csr_array((np.logaddexp(heard.evidence, 0) - np.log(2), cells), shape, np.float32).toarray()
        near = np.zeros(shape, bool)
        near[cells] = True
        return np.where(near, summed, np.float32(NEVER_NEAR))


def name_categories(
    vocabulary: Vocabulary, category: np.ndarray, heard: Evidence, margins: np.ndarray | None, given: np.ndarray
) -> Names:
    """Name each category from the narration's timing and, if there are any, the image-text model's `margins`.

    `given` holds the word that a user gave each category, which stands whatever the evidence says.
    """
    timing = vocabulary.timing(heard, len(given))
    expected, screen_share = vocabulary.expected(category, len(given))
    if margins is None:
        odds = _by_narration(vocabulary, timing, expected, screen_share)
        confidence = softmax(np.column_stack([odds, np.zeros(len(odds))]), axis=1)[:, :-1].max(1)
    else:
        odds = _by_pictures(vocabulary, timing, expected, margins)
        confidence = expit(odds.max(1))
    named = (confidence >= LEAST_CONFIDENCE) & (screen_share > 0)
    named[BACKGROUND] = False
    word = np.where(named, odds.argmax(1), UNNAMED)
    return Names(np.where(given == UNNAMED, word, given), np.where(given == UNNAMED, confidence, 1))


def _by_narration(
    vocabulary: Vocabulary, timing: np.ndarray, expected: np.ndarray, screen_share: np.ndarray
) -> np.ndarray:
    """Each word's log-odds against no name. Films talk about what they show most."""
    compounds, heads = vocabulary.compounds, vocabulary.heads
    one_thing = (timing[:, heads] > 0) & (expected[:, heads] > 0)
    with np.errstate(divide="ignore"):
        odds = timing + np.log(expected * screen_share[:, None] / UNNAMED_SHARE)
    np.add.at(odds.T, heads, np.where(one_thing, timing[:, compounds].clip(0), 0).T)
    return _under_heads(vocabulary, odds, one_thing)


def _by_pictures(vocabulary: Vocabulary, timing: np.ndarray, expected: np.ndarray, margins: np.ndarray) -> np.ndarray:
    """Each word's log-odds against no name, among the words of the films that show the category."""
    compounds, heads = vocabulary.compounds, vocabulary.heads
    said = expected > 0
    one_thing = said[:, heads] & (margins[:, heads] > margins[:, compounds] - SAME_THING)
    np.logical_or.at(said.T, heads, said[:, compounds].T)
    odds = np.where(said, margins - LEAST_MARGIN + TIMING_BESIDE_PICTURES * timing.clip(NEVER_NEAR, 4), -np.inf)
    return _under_heads(vocabulary, odds, one_thing)


def _under_heads(vocabulary: Vocabulary, odds: np.ndarray, one_thing: np.ndarray) -> np.ndarray:
    """Where a compound and its head noun mean one thing, the head is the name. A sea lion stays a sea lion."""
    of_compounds = odds[:, vocabulary.compounds]
    odds[:, vocabulary.compounds] = np.where(one_thing, -np.inf, of_compounds)
    np.maximum.at(odds.T, vocabulary.heads, np.where(one_thing, of_compounds, -np.inf).T)
    return odds
