"""Film some photographs, learn from the footage, and print what was found.

    python examples/demo.py FOLDER

The photographs ship with scikit-image: the cat by Stefan van der Walt and the cup by Rachel Michetti (CC0), the
astronaut by NASA and the rocket by SpaceX (public domain), and grass and gravel from CC0Textures.
"""

import csv
import shlex
import sys
from collections.abc import Iterator
from pathlib import Path

import av
import cv2
import numpy as np
import pysubs2
from skimage import data

from lakeapp.cli import main as lake

SIZE = (640, 360)
FPS = 25
SHOT_S = 3

PHOTOGRAPHS = {
    "cat": data.chelsea,
    "cup": data.coffee,
    "rocket": data.rocket,
    "astronaut": data.astronaut,
    "grass": data.grass,
    "gravel": data.gravel,
}

# What each shot shows, and what the narrator says meanwhile. As in real films, the name is often not said.
FILM = [
    ("grass", "It is a quiet morning, and the whole town is waiting."),
    ("cat", "This is Mina, a young cat."),
    ("gravel", "Outside, nothing moves."),
    ("cat", "She watches the door, as cats do."),
    ("cup", "A cup stands on the table."),
    ("astronaut", "The astronaut is ready to leave."),
    ("cup", "Nobody has touched the cup."),
    ("rocket", "On the coast, the rocket stands in the dusk."),
    ("astronaut", "Every astronaut trains for years."),
    ("rocket", "The rocket will fly tonight."),
    ("grass", "Then the silence returns."),
    ("cat", "And Mina has seen it all before."),
]

# Each upload's shots and tags. One tag is wrong, and one is no object.
UPLOADS = {
    "sleepy": (["cat", "gravel"], "cats, funny"),
    "breakfast": (["grass", "cup"], "cup"),
    "garden": (["grass"], "cat"),
}


def pan(photograph: np.ndarray, rng: np.random.Generator) -> Iterator[np.ndarray]:
    """One shot: a slow pan and zoom over a photograph, mirrored half of the time."""
    picture = photograph if photograph.ndim == 3 else np.dstack([photograph] * 3)
    picture = np.ascontiguousarray(picture[:, :: rng.choice([1, -1])])
    room = np.array(picture.shape[1::-1])
    scales = (room / SIZE).min() * rng.uniform(0.88, 1, size=2)
    corners = (room - np.outer(scales, SIZE)) * rng.uniform([0.3, 0.1], [0.7, 0.4], size=(2, 2))
    for scale, left, top in np.linspace(*np.c_[scales, corners], SHOT_S * FPS):
        camera = np.array([[scale, 0, left], [0, scale, top]])
        yield cv2.warpAffine(picture, camera, SIZE, flags=cv2.WARP_INVERSE_MAP | cv2.INTER_LINEAR)


def film(path: Path, subjects: list[str], rng: np.random.Generator) -> None:
    with av.open(path, "w") as container:
        stream = container.add_stream("libx264", rate=FPS, options={"preset": "veryfast"})
        codec = stream.codec_context
        codec.width, codec.height, codec.pix_fmt = *SIZE, "yuv420p"
        for subject in subjects:
            for picture in pan(PHOTOGRAPHS[subject](), rng):
                container.mux(stream.encode(av.VideoFrame.from_ndarray(picture, format="rgb24")))
        container.mux(stream.encode())


def make_footage(folder: Path) -> None:
    """Write a narrated film with its subtitles, and three short uploads with their tag list."""
    folder.mkdir(parents=True, exist_ok=True)
    rng = np.random.default_rng(0)
    film(folder / "launch day.mp4", [subject for subject, _ in FILM], rng)
    subtitles = pysubs2.SSAFile()
    for shot, (_, line) in enumerate(FILM):
        start_ms = shot * SHOT_S * 1000
        subtitles.append(pysubs2.SSAEvent(start=start_ms + 200, end=start_ms + SHOT_S * 1000 - 200, text=line))
    subtitles.save(folder / "launch day.srt")
    for name, (subjects, _) in UPLOADS.items():
        film(folder / f"{name}.mp4", subjects, rng)
    with (folder / "tags.csv").open("w", newline="") as file:
        csv.writer(file).writerows([("file", "tags"), *((f"{name}.mp4", tags) for name, (_, tags) in UPLOADS.items())])


def main(folder: Path) -> int:
    footage = folder / "footage"
    if not (footage / "tags.csv").exists():
        make_footage(footage)
    masks = "SELECT name, label, count(*) AS masks FROM masks JOIN videos USING (video_id) GROUP BY ALL ORDER BY ALL"
    for command in (
        ["ingest", str(footage)],
        ["train"],
        ["tracklets", "--iteration", "2"],
        ["sql", masks],
        ["render", str(folder / "found.jpg")],
    ):
        print(f"\n$ lake {shlex.join(command)}", flush=True)
        if status := lake([*command, "--lake", str(folder / "lake")]):
            return status
    print(f"\nTo look around, run: {Path(sys.executable).with_name('lake')} serve --lake {folder / 'lake'}")
    return 0


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1])))
