"""The recogniser: SigLIP (Zhai et al., 2023), which scores words against a picture and its two halves.

Only photograph parsers saved in format 2 use it.
"""

from functools import cached_property
from typing import Any

import torch
from PIL import Image
from torch import Tensor
from torch.nn.functional import normalize

from mgn.perception.photographs.appearance import centres
from mgn.perception.photographs.hub_models import HubModel
from mgn.perception.photographs.network import PhotoNetwork

_SCALE = 117.0  # from a cosine to its logit
_HALF = 0.6  # of the longer side
_NAMING = 0.1  # the weight with which each of the two logits is added to the detector's


def _views(size: tuple[int, int]) -> Tensor:
    """Return the boxes of the whole picture and of its two halves, [3, 4], from 0 to 1."""
    boxes = torch.tensor([[0, 0, 1, 1], [0, 0, _HALF, 1], [1 - _HALF, 0, 1, 1]])
    return boxes if size[0] >= size[1] else boxes[:, [1, 0, 3, 2]]


class RecogniserScores:
    """SigLIP's logits for the vocabulary on one picture, minus each word's mean logit."""

    def __init__(self, views: Tensor, size: tuple[int, int], network: PhotoNetwork) -> None:
        self._usual, self._names, self._size = network.usual_gists, len(network.config.names), size
        self._logits = _SCALE * views @ normalize(network.gists.float(), dim=1).T - self._usual  # [3, words]
        for part in self._logits[:, : self._names], self._logits[:, self._names :]:
            part -= part.mean(1, keepdim=True)

    def _local(self, boxes: Tensor) -> Tensor:
        """Return logits, [boxes, words], weighted towards the half of the picture that holds each box."""
        distances = (centres(boxes)[:, None] - centres(_views(self._size)[1:])).square().sum(2)
        return (-15 * distances).softmax(1) @ self._logits[1:]

    def naming(self, boxes: Tensor) -> Tensor:
        return _NAMING * (self._logits[0] + self._local(boxes))[:, : self._names] - 1

    def features(self, boxes: Tensor, rows: Tensor) -> list[Tensor]:
        local, usual = self._local(boxes), self._usual - self._usual.mean()
        return [usual[rows], self._logits[0, rows], local.gather(1, rows), local.amax(0)[rows]]


class Recogniser(HubModel):
    """SigLIP's vision encoder, with its outputs cached on disk."""

    name, megabytes = "google/siglip-base-patch16-224", 813

    def recognise(self, picture: Image.Image, network: PhotoNetwork) -> RecogniserScores:
        return RecogniserScores(self.cached(picture, self._look)["views"], picture.size, network)

    def _look(self, picture: Image.Image) -> dict[str, Tensor]:
        processor, tower = self._loaded
        boxes = _views(picture.size) * torch.tensor(picture.size * 2)
        crops = [picture.crop((int(x), int(y), round(u), round(v))) for x, y, u, v in boxes.tolist()]
        pixels = processor(images=crops, return_tensors="pt").pixel_values
        views = tower(pixel_values=pixels.to(tower.device, tower.dtype)).pooler_output
        return {"views": normalize(views.float(), dim=1)}

    @cached_property
    def _loaded(self) -> tuple[Any, Any]:
        processor = self.load_processor("AutoImageProcessor", backend="pil")
        return processor, self.load_network("SiglipVisionModel")
