"""From what is on screen to what is said: each line once, with sounds apart and no speaker labels."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

from lakeapp.ingest.text.captions import Caption

HOLD_S = 0.05  # YouTube shows each finished line alone for 10 ms before the next rolls in.
LONGEST_ROLL_GAP_S = 0.5
ROLLING_SHARE = 0.4  # of neighbouring captions; people who repeat themselves stay far below it

SOUND = re.compile(r"\[([^\[\]]*)\]|\(([^()]*)\)|（([^（）]*)）|(?<![\w*])\*([^*\n]+)\*(?![\w*])")
NOTES = re.compile(r"[♪♫♬♩🎵🎶]+|^#+(?= |$)|(?<= )#+$")
DASH = re.compile(r"^(?:[-–—‐]+(?!\d)|>{1,3})\s*|(?<=[.!?…]) [-–—] ?(?=[A-Z])|\s>{2,3}(?=\s)")
LABEL = re.compile(r"([^\W\d_][\w.'’#&-]*(?: [\w.'’#&-]+){0,3}) ?:(?:\s+|$|(?=[^\W\d]))")
ROLES = re.compile(
    r"(narrator|man|woman|boy|girl|child|host|presenter|interviewer|reporter|speaker|voice.?over)[ #\d]*"
)


@dataclass(frozen=True, slots=True)
class Cue:
    start_s: float
    end_s: float
    text: str


@dataclass(frozen=True)
class Script:
    """A track's speech, and its descriptions of sounds ("tiger growls"), each in order of time."""

    speech: list[Cue]
    sounds: list[Cue]


def clean(captions: Sequence[Caption]) -> Script:
    shown = [_in_time(caption) for caption in captions if caption.lines and caption.end_s >= 0]
    # Layers of one ASS line, and files pasted together, repeat a caption exactly.
    shown = sorted(dict.fromkeys(shown), key=lambda caption: caption.start_s)
    if _is_rolling(shown):
        shown = _unrolled(shown)
    labels = Counter(
        label[1] for caption in shown for line in caption.lines if (label := LABEL.match(DASH.sub("", line)))
    )
    shouted = sum(caption.lines[0].isupper() for caption in shown) > len(shown) / 2
    speakers = {label for label, count in labels.items() if _is_speaker(label, count, shouted)}
    speech, sounds = [], []
    for caption in shown:
        said, heard = _separate(caption.lines, speakers)
        sounds += [Cue(caption.start_s, caption.end_s, sound) for sound in heard]
        if any(character.isalnum() for character in said):
            speech.append(Cue(caption.start_s, caption.end_s, said))
    return Script(speech, sounds)


def _in_time(caption: Caption) -> Caption:
    start_s = max(caption.start_s, 0.0)
    return replace(caption, start_s=start_s, end_s=max(caption.end_s, start_s))


def _carried(before: Caption, after: Caption) -> int:
    """How many lines at the top of a caption were at the bottom of the one before."""
    most = min(len(before.lines), len(after.lines), 4)  # Roll-up captions have four rows at most.
    return next((count for count in range(most, 0, -1) if before.lines[-count:] == after.lines[:count]), 0)


def _is_rolling(captions: Sequence[Caption]) -> bool:
    """Whether lines scroll, as in automatic and live captions. A line that is said twice does not make them."""
    rolls = sum(
        before.lines != after.lines
        and after.start_s - before.end_s < LONGEST_ROLL_GAP_S
        and _carried(before, after) > 0
        for before, after in pairwise(captions)
    )
    held = any(caption.end_s - caption.start_s < HOLD_S for caption in captions)
    return rolls >= max(1 if held else 2, ROLLING_SHARE * (len(captions) - 1))


def _unrolled(captions: Sequence[Caption]) -> list[Caption]:
    """Each line once, until the next one starts or it leaves the screen."""
    lines = [captions[0]]
    for before, after in pairwise(captions):
        carried = _carried(before, after)
        if carried == len(after.lines) > 1 and after.end_s - after.start_s >= HOLD_S and len(set(after.lines)) == 1:
            carried -= 1  # The same words rolled in again.
        if new := after.lines[carried:]:
            if carried:
                lines[-1] = replace(lines[-1], end_s=min(lines[-1].end_s, after.start_s))
            lines.append(replace(after, lines=new))
        elif after.start_s - lines[-1].end_s < LONGEST_ROLL_GAP_S:
            lines[-1] = replace(lines[-1], end_s=max(lines[-1].end_s, after.end_s))
    return lines


def _is_speaker(label: str, count: int, shouted: bool) -> bool:
    """Whether the words before a colon name who speaks, or are speech, as in "Remember: tigers swim"."""
    if ROLES.fullmatch(label.lower()):
        return True
    if label.isupper():
        return not shouted or count > 1 or len(label.split()) <= 2
    return label.istitle() and count > 1


def _separate(lines: Sequence[str], speakers: set[str]) -> tuple[str, list[str]]:
    sounds = []

    def take_sound(found: re.Match[str]) -> str:
        inside = " ".join(NOTES.sub(" ", found[found.lastindex or 0]).split())
        before, after = found.string[: found.start()].rstrip(" "), found.string[found.end() :].lstrip(" ")
        within_sentence = before[-1:].isalnum() or before.endswith(",")
        if found[0][0] != "[" and within_sentence and after[:1] not in ("", "\n") and not inside.isupper():
            return found[0]  # An aside that is spoken: "The tiger (a young male) waits."
        if not after.startswith(":"):  # "[Narrator]:" is no sound.
            sounds.append(inside)
        return " "

    spoken = []
    for line in SOUND.sub(take_sound, "\n".join(lines)).split("\n"):
        line = DASH.sub(" ", NOTES.sub(" ", line.strip()).strip()).strip().removeprefix(":").strip()
        if (label := LABEL.match(line)) and (label[1] in speakers or _is_speaker(label[1], 1, shouted=True)):
            line = line[label.end() :]
        spoken += line.split()
    return " ".join(spoken), [sound for sound in sounds if any(map(str.isalpha, sound))]
