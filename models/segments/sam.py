"""Refine seeds into masks with SAM 2.1."""

from collections.abc import Sequence

import cv2
import numpy as np
import torch
from torch import Tensor

from lakeapp.models.device import inference_dtype, pick_device
from lakeapp.models.hub import model_folder
from lakeapp.models.settings import ModelSettings

MEAN, DEVIATION = np.array([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]], np.float32)

Prompt = dict[str, Tensor]  # arguments of transformers' `Sam2Model`, in the pixels of its square picture


class Sam:
    def __init__(self, models: ModelSettings) -> None:
        from transformers import Sam2Model

        self._device = pick_device(models.device)
        self._network = Sam2Model.from_pretrained(model_folder(models.sam)).to(self._device)
        self._side = self._network.config.prompt_encoder_config.image_size

    @torch.inference_mode()
    def answer(self, image: np.ndarray, prompts: Sequence[Prompt]) -> list[tuple[np.ndarray, np.ndarray]]:
        """For each prompt on an RGB picture: SAM's mask logits (masks, 256, 256), and its guess of their IoU."""
        pixels = (cv2.resize(image, (self._side, self._side)) / np.float32(255) - MEAN) / DEVIATION
        dtype = inference_dtype(self._device)
        with torch.autocast(torch.device(self._device).type, dtype, enabled=dtype != torch.float32):
            seen = self._network.get_image_embeddings(torch.from_numpy(pixels).permute(2, 0, 1)[None].to(self._device))
            outputs = [
                self._network(image_embeddings=seen, **{name: part.to(self._device) for name, part in prompt.items()})
                for prompt in prompts
            ]
        return [
            (output.pred_masks.flatten(0, 2).float().cpu().numpy(), output.iou_scores.flatten().float().cpu().numpy())
            for output in outputs
        ]
