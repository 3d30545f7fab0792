import itertools

import cv2
import numpy as np
import pytest
from skimage import data

from lakeapp.core.pictures import mask_iou as iou
from lakeapp.core.settings.models import ModelSettings
from lakeapp.models.masks.graphcut import NEIGHBOURS, graph_cut, minimum_cut
from lakeapp.models.pretrained.sam import Sam


def ellipse(size=(320, 200), shift=0):
    canvas = np.zeros(size[::-1], np.uint8)
    return cv2.ellipse(canvas, (size[0] // 2 + shift, size[1] // 2), (size[0] // 5, size[1] // 4), 0, 0, 360, 1, -1) > 0


def as_odds(seed):
    return np.where(seed, 0.5, -0.5).astype(np.float32)


def energy(mask, free, unary, pairwise):
    total = -unary[mask[free]].sum()
    for (down, across), costs in zip(NEIGHBOURS, pairwise, strict=True):
        for y, x in np.ndindex(mask.shape):
            if y + down < mask.shape[0] and 0 <= x + across < mask.shape[1]:
                total += costs[y, x] * (mask[y, x] != mask[y + down, x + across])
    return total


@pytest.mark.parametrize("seed", range(8))
def test_the_cut_has_the_least_energy_of_all_masks(seed):
    random = np.random.default_rng(seed)
    held, free = random.random((3, 4)) < 0.5, random.permutation(12).reshape(3, 4) < 8
    unary, pairwise = random.integers(-12, 13, 8) / 4, list(random.integers(0, 5, (4, 3, 4)) / 4)
    energies = []
    for choice in itertools.product([False, True], repeat=8):
        mask = held.copy()
        mask[free] = choice
        energies.append(energy(mask, free, unary, pairwise))
    cut = minimum_cut(held, free, unary, pairwise)
    assert (cut == held)[~free].all()
    assert energy(cut, free, unary, pairwise) == min(energies)


@pytest.mark.parametrize("size", [(320, 200), (1280, 800)])
def test_the_cut_moves_a_rough_seed_onto_an_edge_of_colour(size):
    true, seed = ellipse(size), ellipse(size, shift=size[0] // 40)
    noise = np.random.default_rng(0).integers(0, 20, (*true.shape, 3))
    image = (np.where(true[..., None], (180, 60, 40), (60, 120, 60)) + noise).astype(np.uint8)
    assert iou(seed, true) < 0.87
    assert iou(graph_cut(image, as_odds(seed)) > 0, true) > 0.97


def test_the_cut_tells_textures_of_one_mean_colour_apart():
    true, seed = ellipse(), ellipse(shift=8)
    grey = 128 + np.where(true, 40, 4) * np.random.default_rng(0).uniform(-1, 1, true.shape)
    assert iou(graph_cut(np.dstack([grey] * 3).astype(np.uint8), as_odds(seed)) > 0, true) > 0.93


@pytest.mark.parametrize("where", [np.s_[:], np.s_[:1, :1], np.s_[20], np.s_[1:]])
def test_the_cut_takes_flat_pictures_and_seeds_of_any_shape(where):
    seed = np.zeros((40, 60), bool)
    seed[where] = True
    result = graph_cut(np.zeros((40, 60, 3), np.uint8), as_odds(seed))
    assert result.shape == seed.shape
    assert np.isfinite(result).all()


@pytest.mark.slow
def test_sam_outlines_each_seeds_object():
    image = np.dstack([data.gravel()[:200, :480] // 2] * 3)
    objects = [ellipse((480, 200), shift) for shift in (-120, 120)]
    image[objects[0]], image[objects[1]] = (220, 60, 40), (40, 90, 230)
    seeds = [as_odds(np.roll(true, 8, axis=0)) for true in objects]
    for outline, true in zip(Sam(ModelSettings()).refine(image, seeds, [None, None]), objects, strict=True):
        assert iou(outline > 0, true) > 0.93
