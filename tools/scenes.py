"""Make many training scenes from a few outlined photographs, by cropping them and pasting their objects."""

from dataclasses import dataclass

import cv2
import numpy as np

SIZE = (480, 270)
UNSURE = 255  # in a map of objects: salient, but in no outline, so left out of the loss
LEAST_OUTLINED = 0.7  # of the salient pixels, for a photograph's outlines to be trusted as whole objects


@dataclass(frozen=True)
class Scene:
    rgb: np.ndarray  # (height, width, 3)
    objects: np.ndarray  # (height, width): 0 for the ground, then a number for each object, or UNSURE

    @property
    def figure(self) -> np.ndarray:
        return (self.objects > 0) & (self.objects != UNSURE)

    @property
    def trusted(self) -> bool:
        return self.figure.sum() > LEAST_OUTLINED * (self.objects > 0).sum()


def compose(photographs: list[Scene], count: int, rng: np.random.Generator) -> list[Scene]:
    """Close-ups of trusted photographs, and objects of every size, alone or touching, on other photographs' ground."""
    trusted = [photograph for photograph in photographs if photograph.trusted]
    scenes = []
    while len(scenes) < count:
        if rng.random() < 0.35:
            scene = _view(trusted[rng.integers(len(trusted))], rng.uniform(0.5, 1), rng)
            pastes = rng.random() < 0.2
        else:
            views = [_view(photographs[rng.integers(len(photographs))], rng.uniform(0.35, 1), rng) for _ in range(4)]
            scene = min(views, key=lambda view: (view.objects > 0).mean() + rng.uniform(0, 0.2))
            pastes = rng.choice([0, 1, 2, 3], p=[0.05, 0.55, 0.3, 0.1])
        source, side, centre = None, np.exp(rng.uniform(np.log(35), np.log(240))), rng.uniform(0.2, 0.8, 2) * SIZE
        for _ in range(pastes):
            if source is None or rng.random() < 0.4:  # Animals of one kind keep together.
                source = trusted[rng.integers(len(trusted))]
            scene = _paste(scene, source, side * rng.uniform(0.75, 1.25), centre, rng)
            centre = np.clip(centre + side * rng.uniform([0.5, -0.3], [1.4, 0.3]) * rng.choice([-1, 1]), 30, SIZE)
        scenes.append(Scene(_degrade(scene.rgb, rng), scene.objects))
    return scenes


def _warp(scene: Scene, centre: np.ndarray, scale: float, to: np.ndarray, rng: np.random.Generator) -> Scene:
    """Move the point `centre` to `to`, scaled, a little turned, and mirrored half of the time."""
    turn = cv2.getRotationMatrix2D((0, 0), rng.normal(0, 4), scale)[:, :2] * [rng.choice([-1, 1]), 1]
    matrix = np.c_[turn, to - turn @ centre]
    rgb = cv2.GaussianBlur(scene.rgb, (0, 0), max(0.35 / scale, 0.1))
    return Scene(
        cv2.warpAffine(rgb, matrix, SIZE, borderMode=cv2.BORDER_REFLECT),
        cv2.warpAffine(scene.objects, matrix, SIZE, flags=cv2.INTER_NEAREST, borderMode=cv2.BORDER_REFLECT),
    )


def _view(photograph: Scene, share: float, rng: np.random.Generator) -> Scene:
    room = np.array(photograph.objects.shape[::-1])
    scale = (SIZE / room).max() / share
    half = np.array(SIZE) / scale / 2
    return _warp(photograph, half + rng.random(2) * (room - 2 * half), scale, np.array(SIZE) / 2, rng)


def _paste(scene: Scene, source: Scene, side: float, centre: np.ndarray, rng: np.random.Generator) -> Scene:
    mask = np.pad((source.objects == 1)[1:-1, 1:-1], 1).view(np.uint8)
    x, y, width, height = cv2.boundingRect(mask)
    middle, scale = np.array([x + width / 2, y + height / 2]), side / (width * height) ** 0.5
    moved = _warp(Scene(source.rgb, mask), middle, scale, centre, rng)
    # The warp reflects the source beyond its borders, which would paste the object more than once.
    ys, xs = np.ogrid[: SIZE[1], : SIZE[0]]
    inside = (abs(xs - centre[0]) < width * scale * 0.53) & (abs(ys - centre[1]) < height * scale * 0.53)
    covered = inside & (moved.objects > 0)
    alpha = cv2.GaussianBlur(covered.astype(np.float32), (0, 0), 0.7)[..., None]
    number = scene.objects[scene.figure].max(initial=0) + 1
    return Scene(
        (moved.rgb * alpha + scene.rgb * (1 - alpha)).astype(np.uint8), np.where(covered, number, scene.objects)
    )


def _degrade(rgb: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Video is softer, darker and duller than photographs are."""
    rgb = cv2.blur(rgb, (int(rng.choice([1, 1, 1, 3, 5])), int(rng.choice([1, 1, 3]))))
    grey = rgb.mean(axis=-1, keepdims=True)
    toned = (grey + (rgb - grey) * rng.uniform(0.5, 1.2)) * rng.uniform(0.6, 1.15) * rng.uniform(0.92, 1.08, 3)
    return toned.clip(0, 255).astype(np.uint8)
