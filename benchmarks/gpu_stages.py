"""Every tensor stage on seeded inputs, for `benchmarks.gpu` and the tests to run on a GPU and on the CPU.

A stage takes a device and a number of items. It gets ready, and gives a function that does the work and returns arrays.
"""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple
from unittest.mock import patch

import cv2
import numpy as np
import torch

from benchmarks.svm import segments
from lakeapp.core.settings.models import ModelSettings
from lakeapp.core.vectors import unit
from lakeapp.models.detector import fitting, head, targets
from lakeapp.models.em.mean_shift import mean_shift
from lakeapp.models.em.neighbours import Neighbours
from lakeapp.models.masks.fitting import Examples, fit
from lakeapp.models.pretrained import backbone, detector, speech
from lakeapp.models.pretrained.gpu import Loader, gpu_network
from lakeapp.models.pretrained.prior import OBJECTS, Prior
from lakeapp.models.pretrained.sam import Sam

type Work = Callable[[], Sequence[np.ndarray]]

MODELS = ModelSettings()


class Stage(NamedTuple):
    prepare: Callable[[str, int], Work]
    items: str
    count: int  # for a rate
    checked: int  # for the comparison with the CPU
    tolerance: float = 0.02


def difference(stage: Stage, device: str) -> float:
    """The largest error of any result, relative to its norm, against the CPU in float32."""
    with patch.object(torch.cpu, "_is_avx512_bf16_supported", return_value=False):
        expected = stage.prepare("cpu", stage.checked)()
    pairs = zip(stage.prepare(device, stage.checked)(), expected, strict=True)
    return float(np.max([np.linalg.norm(found - own) / np.linalg.norm(own) for found, own in pairs]))


def pictures(count: int) -> list[np.ndarray]:
    blobs = np.random.default_rng(0).integers(0, 256, (count, 9, 16, 3), np.uint8)
    return [cv2.resize(own, (640, 360), interpolation=cv2.INTER_CUBIC) for own in blobs]


def _picture_network(load: Loader, name: str, grid: tuple[int, int], width: int, device: str, count: int) -> Work:
    pixels = load(name, torch.float32)[1].resize(pictures(count), grid)
    positions = np.random.default_rng(0).standard_normal((grid[0] * grid[1], width), np.float32) / 50
    return partial(gpu_network(load, name, device), pixels, positions)


def _siglip_pictures(device: str, count: int) -> Work:
    prior, crops = Prior(ModelSettings(device=device)), [picture[:160, :200] for picture in pictures(count)]
    return lambda: [prior.embed_pictures(crops)]


def _siglip_texts(device: str, count: int) -> Work:
    network = Prior(ModelSettings(device=device))._network  # The prior itself would remember each text.
    return lambda: [network.embed_texts([OBJECTS[number % len(OBJECTS)] for number in range(count)])]


def _sam(device: str, count: int) -> Work:
    sam, frames = Sam(ModelSettings(device=device)), pictures(count)
    box, points = torch.tensor([[[200.0, 300, 700, 800]]]), torch.tensor([[[[400.0, 500], [450, 600]]]])
    prompts = [{"input_boxes": box}, {"input_points": points}]
    return lambda: [part for frame in frames for answer in sam.answer(frame, prompts) for part in answer]


def _whisper(device: str, count: int) -> Work:
    whisper = speech._load(MODELS.speech, device)
    clips = np.random.default_rng(0).standard_normal((count, speech.LONGEST_CLIP_S * speech.SAMPLE_RATE), np.float32)

    def work() -> list[np.ndarray]:
        heard = []  # The words for noise are arbitrary, so what the encoder hears is compared.
        with whisper._model.get_encoder().register_forward_hook(lambda *call: heard.append(call[-1][0])):
            whisper.transcribe(list(clips / 10))
        return [heard[0].float().cpu().numpy()]

    return work


def _segment_classifier(learner: str, device: str, count: int) -> Work:
    features, positive = segments(count, None)
    rows = np.arange(count)
    arrays = features, positive, np.ones((count, 1), np.float32), rows // 100 * 2 + positive, rows % 3
    examples = Examples(*(torch.from_numpy(array).to(device) for array in arrays))
    return lambda: [fit(learner, examples, 1.0)(examples.features).cpu().numpy()]


def _tracklet_vectors(device: str, count: int) -> torch.Tensor:
    return torch.from_numpy(unit(segments(count, None)[0])).to(device)


def _neighbours(device: str, count: int) -> Work:
    vectors = _tracklet_vectors(device, count)
    return lambda: [Neighbours(vectors).nearest(vectors, 16)[0].cpu().numpy()]


def _mean_shift(device: str, count: int) -> Work:
    vectors = _tracklet_vectors(device, count)

    def work() -> list[np.ndarray]:
        cluster = mean_shift(vectors, 0.3)
        return [np.bincount(cluster)[cluster]]  # The numbers of clusters are arbitrary, and their sizes are not.

    return work


def _detector_head(device: str, count: int) -> Work:
    rng, side = np.random.default_rng(0), targets.CELLS * targets.CELL_PIXELS
    views = []
    for number, picture in enumerate(pictures(8)):
        tokens, box_xyxy = rng.standard_normal((14, 25, 384), np.float32), np.array([[40, 60, 200, 180]]) + 20 * number
        pixels = cv2.resize(picture, (25 * side, 14 * side))
        views.append(targets.as_view(tokens, pixels, box_xyxy, np.array([number % 2]), np.ones(1)))

    @patch.object(head, "DROPOUT", 0)  # Each device draws other random numbers.
    def work() -> list[np.ndarray]:
        torch.manual_seed(0)
        network = head.Head(384).to(device)
        fitting.fit(network, views, count // fitting.BATCH, np.random.default_rng(0), lambda: None)
        return [np.concatenate([values.ravel() for values in network.arrays().values()])]

    return work


_backbone = partial(_picture_network, backbone.torch_network, MODELS.backbone, (14, 25), 384)
_detector = partial(_picture_network, detector.torch_network, MODELS.detector, (14, 24), 768)

STAGES = {
    "backbone and figure head": Stage(_backbone, "frames", 64, 4),
    "detector": Stage(_detector, "frames", 64, 4),
    "SigLIP, pictures": Stage(_siglip_pictures, "crops", 1024, 4),
    "SigLIP, texts": Stage(_siglip_texts, "texts", 256, 4),
    "SAM": Stage(_sam, "frames", 16, 1),
    "Whisper": Stage(_whisper, "clips of 30 s", 16, 1),
    "SVM": Stage(partial(_segment_classifier, "svm"), "segments", 600_000, 20_000),
    "SVM, one against one": Stage(partial(_segment_classifier, "ovo"), "segments", 600_000, 20_000),
    "MILBoost": Stage(partial(_segment_classifier, "milboost"), "segments", 600_000, 20_000),
    "EM, nearest neighbours": Stage(_neighbours, "tracklets", 100_000, 4000),
    "EM, Mean Shift": Stage(_mean_shift, "tracklets", 100_000, 4000),
    "training a detector": Stage(_detector_head, "views", 400, 20),
}
