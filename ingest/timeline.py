"""A video's frames as a player shows them, numbered from 0."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

import av
from av.container import InputContainer

from lakeapp.ingest.clock import Clock
from lakeapp.ingest.container import MOST_PIXELS, is_damage, main_stream
from lakeapp.ingest.skipping import Skipper
from lakeapp.models.errors import UnreadableFile

MISSING_S = 0.5  # headers round their durations, so a file may end this much early and still be whole


@dataclass(frozen=True)
class Shown:
    """One decoded frame. If frames were skipped just before it, `skipped()` decodes them, which is slow."""

    number: int
    time_s: float
    frame: av.VideoFrame
    skipped: Callable[[], list["Shown"]] | None = None


class Timeline:
    """Iterate once for the frames. Afterwards it knows their count, their duration and whether any were lost.

    Given `hurry`, the container's path, it skips frames that are cheap to do without. The numbers stay the same.
    """

    def __init__(self, container: InputContainer, hurry: str = "") -> None:
        self.container = container
        self.stream = main_stream(container)
        self.clock = Clock(self.stream)
        self.count = 0
        self.damaged = False
        self._hurry = bool(hurry)
        self._skipper = Skipper(hurry, self.stream)
        self._read_to_s = 0.0

    @property
    def origin_s(self) -> float:
        """The container's time of the first frame, once that is decoded."""
        return self.clock.origin_s

    def __iter__(self) -> Iterator[Shown]:
        codec = self.stream.codec_context
        # Threads would make the pictures after damage depend on timing. Videos run side by side instead.
        codec.thread_count = 1
        codec.options = {"max_pixels": str(MOST_PIXELS)}
        latest = None
        for packet in self._packets():
            if packet and self._skipper.is_spare(packet, latest) and self._hurry and self._skipper.pays:
                continue
            try:
                frames = codec.decode(packet)
            except av.FFmpegError:
                # A recording may begin in the middle of a group of pictures, and has lost nothing by it.
                self.damaged |= self.count > 0
                continue
            for latest in frames:
                yield self._show(latest)
        if not self.count:
            raise UnreadableFile("no frame of it decodes: it is damaged, encrypted or cut off at its start")
        self.damaged |= self._promised_end_s() > self._read_to_s + max(MISSING_S, 2 * self.clock.period_s)

    def _packets(self) -> Iterator[av.Packet | None]:
        """The video's packets, then None to drain the decoder. Every stream is read, to see where the file ends."""
        try:
            for packet in self.container.demux():
                stamp = packet.dts if packet.pts is None else packet.pts
                if stamp is not None:
                    ticks = stamp + (packet.duration or 0)
                    self._read_to_s = max(self._read_to_s, ticks * float(packet.time_base))
                if packet.stream_index == self.stream.index and packet.size:
                    self.damaged |= packet.is_corrupt and not self.clock.may_jump
                    yield packet
        except (av.FFmpegError, OSError) as error:
            if not is_damage(error):
                raise
            self.damaged = True
        yield None

    def _promised_end_s(self) -> float:
        if self.container.format.name == "avi":  # FFmpeg shortens an AVI's duration to fit the file, but not its count.
            return float(self.stream.frames * (self.stream.time_base or 0))
        return 0.0 if self.clock.may_jump else (self.container.duration or 0) / av.time_base

    def _show(self, frame: av.VideoFrame) -> Shown:
        self.damaged |= frame.is_corrupt and self.count > 0
        skipped = {stamp: self._next(stamp) for stamp in self._skipper.passed(frame.pts)}
        number, time_s = self._next(frame.best_effort_timestamp, frame.duration)
        return Shown(number, time_s, frame, partial(self._recover, skipped) if skipped and self._hurry else None)

    def _next(self, stamp: int | None, duration: int = 0) -> tuple[int, float]:
        self.count += 1
        return self.count - 1, self.clock.tick(stamp, duration)

    def _recover(self, skipped: dict[int, tuple[int, float]]) -> list[Shown]:
        found = self._skipper.recover(list(skipped))
        return [Shown(*place, found[stamp]) for stamp, place in skipped.items() if stamp in found]
