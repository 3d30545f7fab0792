"""How usual a name is in English, as a Zipf frequency."""

from wordfreq import zipf_frequency

COMMON = 3.0  # once in a million words
REAL = 1.5  # once in thirty million, which "hydrant" is and "zorblat" is not


def frequency(label: str) -> float:
    """That of its rarest word."""
    return min(zipf_frequency(word, "en") for word in label.split())
