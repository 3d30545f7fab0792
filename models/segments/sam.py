"""Refine seeds into masks with SAM 2.1."""

import cv2
import numpy as np
import torch
from torch import Tensor

from lakeapp.models.device import inference_dtype, pick_device
from lakeapp.models.hub import model_folder
from lakeapp.models.settings import ModelSettings

MEAN, DEVIATION = np.array([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]], np.float32)


class Sam:
    def __init__(self, models: ModelSettings) -> None:
        from transformers import Sam2Model

        self._device = pick_device(models.device)
        self._network = Sam2Model.from_pretrained(model_folder(models.sam)).to(self._device)
        self._side = self._network.config.prompt_encoder_config.image_size

    def _half_precision(self) -> torch.autocast:
        dtype = inference_dtype(self._device)
        return torch.autocast(torch.device(self._device).type, dtype, enabled=dtype != torch.float32)

    def _see(self, image: np.ndarray) -> list[Tensor]:
        pixels = (cv2.resize(image, (self._side, self._side)) / np.float32(255) - MEAN) / DEVIATION
        return self._network.get_image_embeddings(torch.from_numpy(pixels).permute(2, 0, 1)[None].to(self._device))
