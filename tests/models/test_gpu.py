"""Every tensor stage on a GPU, against the CPU."""

import numpy as np
import pytest
import torch

from benchmarks.gpu_stages import STAGES, difference


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
@pytest.mark.parametrize("name", STAGES)
def test_the_gpu_agrees_with_the_cpu(name):
    assert difference(STAGES[name], "cuda") < STAGES[name].tolerance


def test_the_benchmarks_detector_head_still_trains_on_a_cpu():
    """The comparison runs only where there is a GPU, so nothing else would notice that it no longer runs."""
    (weights,) = STAGES["training a detector"].prepare("cpu", 20)()
    assert np.isfinite(weights).all()
