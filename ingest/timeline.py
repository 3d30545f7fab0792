"""A video's frames as a player shows them: numbered from 0, on a clock that starts at 0 and never runs backwards."""

from collections.abc import Iterator
from dataclasses import dataclass

import av
from av.container import InputContainer

from lakeapp.ingest.container import MOST_PIXELS, clock_may_jump, main_stream
from lakeapp.models.errors import UnreadableFile

USUAL_FPS = 25  # for a stream that states no rate, as in FFmpeg
JUMP_BACK_S = 0.5  # a smaller step back is one frame's bad stamp, not a new clock
JUMP_AHEAD_S = 10.0  # FFmpeg's own limit between lost packets and a new clock
MISSING_S = 0.5  # headers round their durations, so a file may end this much early and still be whole


@dataclass(frozen=True)
class Shown:
    """One frame of the video."""

    number: int
    time_s: float
    frame: av.VideoFrame


class Timeline:
    """Iterate once for the frames. Afterwards it knows their count, their duration and whether any were lost."""

    def __init__(self, container: InputContainer) -> None:
        self.container = container
        self.stream = main_stream(container)
        self.count = 0
        self.end_s = 0.0
        self.origin_s = 0.0  # the container's time of the first frame shown
        self.damaged = False
        self._period_s = 1 / float(self.stream.guessed_rate or self.stream.average_rate or USUAL_FPS)
        self._may_jump = clock_may_jump(container)
        self._last_s = 0.0
        self._shift_s = 0.0
        self._read_to_s = 0.0

    def __iter__(self) -> Iterator[Shown]:
        codec = self.stream.codec_context
        # Threads would make the pictures after damage depend on timing. Videos run side by side instead.
        codec.thread_count = 1
        codec.options = {"max_pixels": str(MOST_PIXELS)}
        for packet in self._packets():
            try:
                frames = codec.decode(packet)
            except av.FFmpegError:
                # A recording may begin in the middle of a group of pictures, and has lost nothing by it.
                self.damaged |= self.count > 0
                continue
            for frame in frames:
                yield self._show(frame)
        if not self.count:
            raise UnreadableFile("no frame of it decodes: it is damaged, encrypted or cut off at its start")
        self.damaged |= self._promised_end_s() > self._read_to_s + max(MISSING_S, 2 * self._period_s)

    def _packets(self) -> Iterator[av.Packet | None]:
        """The video's packets, then None to drain the decoder. Every stream is read, to see where the file ends."""
        try:
            for packet in self.container.demux():
                stamp = packet.dts if packet.pts is None else packet.pts
                if stamp is not None:
                    ticks = stamp + (packet.duration or 0)
                    self._read_to_s = max(self._read_to_s, ticks * float(packet.time_base))
                if packet.stream_index == self.stream.index and packet.size:
                    self.damaged |= packet.is_corrupt and not self._may_jump
                    yield packet
        except av.FFmpegError:
            self.damaged = True
        yield None

    def _promised_end_s(self) -> float:
        if self.container.format.name == "avi":  # FFmpeg shortens an AVI's duration to fit the file, but not its count.
            return float(self.stream.frames * (self.stream.time_base or 0))
        return 0.0 if self._may_jump else (self.container.duration or 0) / av.time_base

    def _show(self, frame: av.VideoFrame) -> Shown:
        tick_s = float(self.stream.time_base or 0)
        stamp = frame.best_effort_timestamp
        if not self.count:
            self.origin_s = self._shift_s = (stamp or 0) * tick_s
        time_s = self.end_s if stamp is None else stamp * tick_s - self._shift_s
        if time_s < self._last_s - JUMP_BACK_S or (self._may_jump and time_s > self._last_s + JUMP_AHEAD_S):
            self._shift_s += time_s - self.end_s
            time_s = self.end_s
        elif self.count and time_s <= self._last_s:
            time_s = (self._last_s + self.end_s) / 2
        self._last_s = time_s = round(time_s, 6)
        self.end_s = round(time_s + (frame.duration * tick_s if frame.duration > 0 else self._period_s), 6)
        self.damaged |= frame.is_corrupt and self.count > 0
        self.count += 1
        return Shown(self.count - 1, time_s, frame)
