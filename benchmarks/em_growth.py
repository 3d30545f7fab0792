"""How the EM's time grows with the tracklets, on planted films and without the image-text model.

    python -m benchmarks.em_growth

That model's time is linear by construction, as it sees `crops_per_tracklet` crops for each tracklet.
"""

import tempfile
import time
from pathlib import Path

from tests.planted import add_film, scenes
from tests.synthetic import make_lake

KINDS_PER_FILM = 15
FEATURES = 384


def measure(folder: Path, films: int, rounds: int) -> tuple[int, int, float, float]:
    """The tracklets, the labels, and the CPU and wall seconds of `lake train em --no-prior`."""
    lake = make_lake(folder)
    for film in range(1, films + 1):
        kinds = [f"kind{film}x{number}" for number in range(KINDS_PER_FILM)]
        add_film(lake, film, scenes(kinds, rounds=rounds), {kind: [kind] for kind in kinds}, features=FEATURES)
    cpu_s, wall_s = time.process_time(), time.perf_counter()
    lake.train("em", prior=False)
    cpu_s, wall_s = time.process_time() - cpu_s, time.perf_counter() - wall_s
    tracklets, labels = lake.sql("SELECT (SELECT count(*) FROM tracklets), count(DISTINCT label) FROM tracks").row(0)
    return tracklets, labels, cpu_s, wall_s


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        measure(Path(folder) / "imports", 1, 1)
        print(f"{'lake':<28}{'tracklets':>10}{'labels':>8}{'CPU s':>8}{'wall s':>8}")
        for name, films, rounds in (
            ("1x", 1, 20),
            ("10x: ten films, new kinds", 10, 20),
            ("10x: one long film", 1, 200),
        ):
            tracklets, labels, cpu_s, wall_s = measure(Path(folder) / f"{films}-{rounds}", films, rounds)
            print(f"{name:<28}{tracklets:>10}{labels:>8}{cpu_s:>8.1f}{wall_s:>8.1f}")


if __name__ == "__main__":
    main()
