"""Subtitle tracks inside a video file."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import pairwise

import av
from av.stream import Discard, Disposition
from av.subtitles.stream import SubtitleStream
from av.subtitles.subtitle import AssSubtitle

from lakeapp.ingest.container import open_container
from lakeapp.ingest.text.captions import Caption, ass_lines, within_limits
from lakeapp.ingest.text.sidecars import LANGUAGE_NAMES, Claims, claims
from lakeapp.ingest.timeline import Timeline

PICTURE_CODECS = frozenset({"dvdsub", "dvbsub", "pgssub", "xsub"})
LONGEST_OPEN_CUE_S = 5.0  # for a cue that states no end
ASS_TEXT_FIELD = 8


@dataclass(frozen=True)
class Contents:
    """What a video file holds besides its picture."""

    text_streams: dict[int, Claims]
    has_picture_subtitles: bool
    has_sound: bool
    duration_s: float | None


def contents(video: str) -> Contents:
    with open_container(video) as container:
        streams = [stream for stream in container.streams.subtitles if stream.codec_context is not None]
        text = {s.index: _claims(s) for s in streams if s.codec_context.name not in PICTURE_CODECS}
        duration_s = container.duration / av.time_base if container.duration else None
        return Contents(text, len(text) < len(streams), bool(container.streams.audio), duration_s)


def origin_s(video: str) -> float:
    """The container's time of the first frame shown. Headers can be wrong about it, so that one frame is decoded."""
    with open_container(video) as container:
        timeline = Timeline(container)
        next(iter(timeline))
        return timeline.origin_s


def stream_captions(video: str, index: int) -> list[Caption]:
    """One stream's captions, on the picture's clock."""
    captions = within_limits(_captions(video, index, origin_s(video)))
    last = Caption(float("inf"), float("inf"), ())
    return [
        caption
        if caption.end_s > caption.start_s
        else replace(caption, end_s=min(following.start_s, caption.start_s + LONGEST_OPEN_CUE_S))
        for caption, following in pairwise([*captions, last])
    ]


def _captions(video: str, index: int, origin_s: float) -> Iterator[Caption]:
    # A file that is cut short keeps the captions before the cut.
    with open_container(video) as container, suppress(av.FFmpegError):
        stream = next(stream for stream in container.streams.subtitles if stream.index == index)
        for other in container.streams:
            if other.index != index:
                other.discard = Discard.all  # The demuxer then seeks past the picture and the sound.
        for packet in container.demux(stream):
            if packet.pts is None or not packet.size:
                continue
            start_s = packet.pts * float(packet.time_base or 0) - origin_s
            end_s = start_s + (packet.duration or 0) * float(packet.time_base or 0)
            yield Caption(round(start_s, 3), round(end_s, 3), _lines(stream, packet))


def _lines(stream: SubtitleStream, packet: av.Packet) -> tuple[str, ...]:
    """FFmpeg gives every kind of text subtitle as the fields of an ASS event."""
    try:
        events = [event.ass for event in stream.decode(packet) if isinstance(event, AssSubtitle)]
    except av.FFmpegError:
        return ()
    texts = (event.decode(errors="replace").split(",", ASS_TEXT_FIELD)[-1] for event in events)
    return tuple(line for text in texts for line in ass_lines(text))


def _claims(stream: SubtitleStream) -> Claims:
    title = stream.metadata.get("title", "")
    titled = claims(title)
    language = stream.language if stream.language not in (None, "und") else None
    return Claims(
        language or next((code for name, code in LANGUAGE_NAMES.items() if name in title.lower()), None),
        titled.forced or bool(stream.disposition & (Disposition.forced | Disposition.comment)),
        titled.sdh or bool(stream.disposition & Disposition.hearing_impaired),
    )
