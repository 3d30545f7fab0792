"""Turn decoded frames into the RGB pictures that a player shows: upright, square pixels, right colours, no combing."""

from collections import defaultdict
from fractions import Fraction

import av
import numpy as np
from av.sidedata.sidedata import Type
from av.video.reformatter import Colorspace, VideoReformatter
from av.video.stream import VideoStream

from lakeapp.ingest.container import require_sane_size
from lakeapp.ingest.tones import HDR_CURVES, tone_map

Size = tuple[int, int]
UNSPECIFIED = 2  # FFmpeg's value for a colour matrix that the file does not name
HELD_PIXELS = 1920 * 1088  # larger frames are scaled before they wait for their window


def fit(size: Size, long_side: float) -> Size:
    """`size` scaled to this long side."""
    scale = long_side / max(size)
    return max(1, round(size[0] * scale)), max(1, round(size[1] * scale))


class Display:
    """The first frame sets the video's size. Later frames of another size are scaled to it."""

    def __init__(self, stream: VideoStream, first: av.VideoFrame) -> None:
        aspect = stream.sample_aspect_ratio or stream.codec_context.sample_aspect_ratio or Fraction(1)
        coded = max(1, round(first.width * aspect)), first.height
        require_sane_size(*coded)
        self._transposed, self._across, self._down = _orientation(first)
        self.size = self._turned(coded)
        # Players take unlabelled high definition for BT.709, where FFmpeg's scaler would take BT.601.
        self._usual_matrix = Colorspace.ITU709 if first.width >= 1280 or first.height > 576 else Colorspace.ITU601
        self._scalers: dict[tuple[str, Size], VideoReformatter] = defaultdict(VideoReformatter)

    def hold(self, frame: av.VideoFrame, size: Size) -> av.VideoFrame:
        """The frame in a form that is cheap to keep, and still gives pictures of up to `size`."""
        if frame.width * frame.height <= HELD_PIXELS:
            return frame
        frame = _progressive(frame)
        return self._scale(frame, self._turned(size), frame.format.name)

    def picture(self, frame: av.VideoFrame, size: Size) -> np.ndarray:
        frame = _progressive(frame)
        hdr = frame.color_trc in HDR_CURVES
        rgb = self._scale(frame, self._turned(size), "rgb48le" if hdr else "rgb24").to_ndarray()
        if hdr:
            rgb = tone_map(rgb, frame.color_trc)
        if self._transposed:
            rgb = rgb.swapaxes(0, 1)
        return np.ascontiguousarray(rgb[:: self._down, :: self._across])

    def _turned(self, size: Size) -> Size:
        return (size[1], size[0]) if self._transposed else size

    def _scale(self, frame: av.VideoFrame, size: Size, pixel_format: str) -> av.VideoFrame:
        matrix = self._usual_matrix if frame.colorspace == UNSPECIFIED else None
        method = "AREA" if size[0] < frame.width else "BILINEAR"
        return self._scalers[pixel_format, size].reformat(frame, *size, pixel_format, matrix, matrix, method, threads=1)


def _orientation(frame: av.VideoFrame) -> tuple[bool, int, int]:
    """The display matrix as a transposition, then a direction across and one down. Mirrors have no angle."""
    matrix = frame.side_data.get(Type.DISPLAYMATRIX)
    if matrix is None:
        return False, 1, 1
    a, b, _, c, d = np.frombuffer(bytes(matrix), np.int32)[:5].tolist()  # x' = ax + cy, y' = bx + dy
    transposed = abs(b) > abs(a)
    across, down = (c, b) if transposed else (a, d)
    return transposed, -1 if across < 0 else 1, -1 if down < 0 else 1


def _progressive(frame: av.VideoFrame) -> av.VideoFrame:
    """One field of an interlaced frame. It shows a single moment, so it cannot comb, and needs no other frame."""
    if not frame.interlaced_frame:
        return frame
    graph = av.filter.Graph()
    source = graph.add(
        "buffer",
        video_size=f"{frame.width}x{frame.height}",
        pix_fmt=frame.format.name,
        time_base="1",
        colorspace=str(frame.colorspace),
        range=str(frame.color_range),
    )
    graph.link_nodes(source, graph.add("field", "top"), graph.add("buffersink")).configure()
    graph.vpush(frame)
    return graph.vpull()
