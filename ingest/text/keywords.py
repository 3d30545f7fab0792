"""Keywords by the four steps of the first paper's section 5: coreference, part of speech, lemmas and tf-idf."""

import math
from collections import Counter

import pyarrow as pa

from lakeapp.ingest.text import lexicon
from lakeapp.ingest.text.cues import Script
from lakeapp.ingest.text.nouns import Vocabulary
from lakeapp.ingest.text.phrases import find_phrases
from lakeapp.models.words import head_word

KEYWORDS = pa.schema(
    {
        "keyword_id": pa.int64(),
        "cue_id": pa.int64(),
        "keyword": pa.string(),
        "head": pa.string(),
        "via": pa.string(),
        "score": pa.float32(),
        "start_s": pa.float64(),
        "end_s": pa.float64(),
        "start_char": pa.int32(),
        "end_char": pa.int32(),
    }
)


def keyword_table(script: Script, parser: str) -> pa.Table:
    phrases = find_phrases(script.speech, parser)
    vocabulary = Vocabulary(phrases)
    said = [phrase for phrase in phrases if not phrase.pronoun and vocabulary.stands_alone(phrase)]
    counts = Counter(phrase.word for phrase in said)
    rows = []
    for number, phrase in enumerate(said):
        keyword, start_char = vocabulary.compound(phrase)
        cue = script.speech[phrase.cue]
        score = math.sqrt(counts[phrase.word]) * lexicon.idf(phrase.word) * vocabulary.nouns[phrase.word].thingness
        values = (
            number,
            phrase.cue,
            keyword,
            head_word(keyword),
            "noun",
            score,
            cue.start_s,
            cue.end_s,
            start_char,
            phrase.end_char,
        )
        rows.append(dict(zip(KEYWORDS.names, values, strict=True)))
    return pa.Table.from_pylist(rows, KEYWORDS)
