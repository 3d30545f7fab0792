"""Ingest's own costs: the decode of a film, start-up, many short clips, and an ingest with nothing to do.

    python benchmarks/ingest.py FILM [--clips 100]

The clips are two seconds each, cut from the film at 640 pixels. For the second ingest, copies of them make up 1,000
files. A copy is a known video, so it costs the same look at its size and time as any other.
"""

import argparse
import shutil
import subprocess
import sys
import tempfile
import time
from itertools import islice
from pathlib import Path

import av
import cv2

from lakeapp.ingest.decode import Decode
from lakeapp.ingest.settings import SamplingSettings

LAKE = str(Path(sys.executable).with_name("lake"))


def cut_clips(film: Path, folder: Path, count: int, seconds: int) -> None:
    folder.mkdir()
    with av.open(film) as source:
        frames = source.decode(video=0)
        for number in range(count):
            with av.open(folder / f"{number:04}.mp4", "w") as clip:
                stream = clip.add_stream("libx264", 25, {"preset": "ultrafast"}, width=640, height=360)
                for place, frame in enumerate(islice(frames, 25 * seconds)):
                    small = av.VideoFrame.from_ndarray(
                        frame.to_ndarray(width=640, height=360, format="yuv420p"), "yuv420p"
                    )
                    small.pts = place
                    clip.mux(stream.encode(small))
                clip.mux(stream.encode())


def wall_s(folder: Path, *arguments: str, repeats: int = 1) -> float:
    """The best time of a whole `lake` process."""
    times_s = []
    for _ in range(repeats):
        start = time.perf_counter()
        subprocess.run([LAKE, *arguments], cwd=folder, check=True, capture_output=True)
        times_s.append(time.perf_counter() - start)
    return min(times_s)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("film", type=Path)
    parser.add_argument("--clips", type=int, default=100)
    args = parser.parse_args()

    cv2.setNumThreads(0)
    decode, start = Decode(args.film, SamplingSettings()), time.process_time()
    samples = sum(len(window.samples) for window in decode)
    figures = {f"decode of {decode.facts.duration_s:.0f} s into {samples} samples (CPU)": time.process_time() - start}
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        cut_clips(args.film, folder / "one", 1, 10)
        cut_clips(args.film, folder / "many", args.clips, 2)
        figures["ingest of one ten-second clip"] = wall_s(folder, "ingest", "one", "--lake", "small")
        figures[f"ingest of {args.clips} two-second clips"] = wall_s(folder, "ingest", "many")
        for number in range(args.clips, 1000):
            shutil.copy(folder / f"many/{number % args.clips:04}.mp4", folder / f"many/{number:04}.mp4")
        wall_s(folder, "ingest", "many")
        figures["second ingest of 1,000 unchanged files"] = wall_s(folder, "ingest", "many", repeats=5)
        figures["lake info"] = wall_s(folder, "info", repeats=5)
    for name, seconds in figures.items():
        print(f"{name:45} {seconds:8.2f} s")


if __name__ == "__main__":
    main()
