"""What a film's words are: names or common nouns, and how much each is like a thing that acts."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from lakeapp.ingest.text import lexicon
from lakeapp.ingest.text.phrases import Modifier, Phrase, Role

PRIOR_MENTIONS = 3  # General English counts for as much as this many mentions in the film.
ACTS = 0.5  # Above this agency, a noun can be "she", or have a name.
RARE_ZIPF = 3.0


@dataclass(frozen=True)
class Noun:
    """A common noun, as one film uses it."""

    count: int
    agency: float  # from 0 to 1: it acts, owns things, and is young or female
    thingness: float  # from 0 to 1: also countable, and neither a place nor an abstraction


class Vocabulary:
    def __init__(self, phrases: Sequence[Phrase]) -> None:
        self.uses: dict[str, list[Phrase]] = defaultdict(list)
        for phrase in phrases:
            if not phrase.pronoun and phrase.word not in lexicon.EMPTY:
                self.uses[phrase.word].append(phrase)
        self.names = {word for word, uses in self.uses.items() if _is_name(word, uses)}
        self.nouns = {word: _noun(word, uses) for word, uses in self.uses.items() if word not in self.names}
        self._compounds = Counter(
            (phrase.word, *(modifier.word for modifier in phrase.modifiers[:length]))
            for phrase in phrases
            for length in range(1, len(phrase.modifiers) + 1)
        )
        # "Tigress" is to "tiger" as "mother" is to any kind.
        self.feminines = {
            word: stem
            for word in self.nouns
            for stem in (word[:-3], word[:-4] + "er")
            if word.endswith("ess") and stem in self.nouns
        }

    def is_kind(self, word: str) -> bool:
        """Whether it names a kind of thing that acts, other than people."""
        if word in lexicon.MEMBERS or word in lexicon.GENERAL or word in self.feminines or lexicon.is_person(word):
            return False
        return word in self.nouns and self.nouns[word].agency >= ACTS

    def stands_alone(self, phrase: Phrase) -> bool:
        """Whether a noun means its own thing: "tiger" does in "tiger cub", but not in "tiger shark"."""
        if phrase.word not in self.nouns:
            return False
        head = phrase.modifies
        if head is None or phrase.plural:
            return not (phrase.capital and self._in_name(phrase))
        if phrase.capital and head.capital and head.word not in self.names:
            return False
        return phrase.word not in lexicon.MEMBERS and self.is_kind(phrase.word) and not self.is_kind(head.word)

    def compound(self, phrase: Phrase) -> tuple[str, int]:
        """The noun with the words that make it another kind ("snow leopard"), and where in its cue that starts."""
        words, start_char = [phrase.word], phrase.start_char
        for modifier in phrase.modifiers:
            count = self._compounds[(*words, modifier.word)]
            if not self._classifies(modifier, count > 1) or (len(words) > 1 and count < 2):
                break
            words.append(modifier.word)
            start_char = modifier.start_char
        return " ".join(reversed(words)), start_char

    def _classifies(self, modifier: Modifier, recurs: bool) -> bool:
        if modifier.word in lexicon.DESCRIPTIONS or modifier.word in lexicon.EMPTY:
            return False
        return modifier.noun or modifier.capital or recurs or lexicon.classifies(modifier.word)

    def _in_name(self, phrase: Phrase) -> bool:
        """ "Park" in "Taman Safari Park", but not "Tiger" in "Sumatran Tiger"."""
        return any(modifier.capital for modifier in phrase.modifiers) and not self.is_kind(phrase.word)


def _is_name(word: str, uses: Sequence[Phrase]) -> bool:
    """Captions are careless with capitals, so all of a word's uses vote. A name takes no article and no plural."""
    heads = [use for use in uses if use.role is not Role.MODIFIER] or uses
    determined = sum(use.determined for use in heads) / len(heads)
    common = lexicon.countable(word) > 0.5
    capitals = [use.capital for use in uses if use.capital is not None]
    if capitals and 2 * sum(capitals) > len(capitals):  # Bird guides write "the Kestrel".
        return not (determined >= 0.5 and (common or any(use.counted and not use.plural for use in heads)))
    if capitals or determined > 0.25:
        return False
    return not common and 2 * sum(use.proper for use in uses) >= len(uses)


def _noun(word: str, uses: Sequence[Phrase]) -> Noun:
    heads = [use for use in uses if use.role is not Role.MODIFIER]
    roles = Counter(use.role for use in heads)

    def share(count: float, prior: float) -> float:
        return (count + PRIOR_MENTIONS * prior) / (len(heads) + PRIOR_MENTIONS)

    animate = lexicon.animate(word)
    living = sum(use.member or (use.modifies is not None and use.modifies.word in lexicon.MEMBERS) for use in uses)
    acts = share(roles[Role.ACTOR] + roles[Role.OWNER] + roles[Role.SUBJECT] / 2 + living, 0.3 * animate)
    place = share(roles[Role.PLACE], 0.05)
    countable = max(lexicon.countable(word), min(2 * share(sum(use.counted for use in heads), 0.1), 1.0))
    concrete = 1 - 0.8 * lexicon.abstract(word) * (1 - min(acts / 0.6, 1.0))
    here = max(1 - 2 * place, 0.1)
    agency = (animate + min(acts / 0.3, 1.0)) / 2 * concrete * here * (0.4 + 0.6 * countable)
    return Noun(len(uses), agency, (0.15 + 0.85 * agency) * concrete * (0.3 + 0.7 * countable))
