"""SigLIP (Zhai et al., 2023), which names things better than the detector does, but gives no boxes."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import torch
from PIL import Image
from torch import Tensor
from torch.nn.functional import normalize

from mgn.perception.photographs.appearance import centres
from mgn.perception.photographs.hub_models import HubModel

GIST = 768  # the width of its embeddings
SCALE = 117.0  # from a cosine to its logit
_HALF = 0.6  # of the longer side
_TEXT_BATCH = 32


def _views(size: tuple[int, int]) -> Tensor:
    """[3, 4]: the boxes of the whole picture and of its two halves, from 0 to 1."""
    boxes = torch.tensor([[0, 0, 1, 1], [0, 0, _HALF, 1], [1 - _HALF, 0, 1, 1]])
    return boxes if size[0] >= size[1] else boxes[:, [1, 0, 3, 2]]


def shares_of_halves(boxes: Tensor, size: tuple[int, int]) -> Tensor:
    """[boxes, 2]: how far each half speaks for a box."""
    return (-15 * (centres(boxes)[:, None] - centres(_views(size)[1:])).square().sum(2)).softmax(1)


class Recogniser(HubModel):
    name, megabytes = "google/siglip-base-patch16-224", 813

    def look(self, picture: Image.Image) -> Tensor:
        """[3, GIST], of length 1: the whole picture, and its halves."""
        return self.cached(picture, self._look)["views"]

    def _look(self, picture: Image.Image) -> dict[str, Tensor]:
        processor, tower = self._loaded
        boxes = _views(picture.size) * torch.tensor(picture.size * 2)
        crops = [picture.crop((int(x), int(y), round(u), round(v))) for x, y, u, v in boxes.tolist()]
        pixels = processor(images=crops, return_tensors="pt").pixel_values
        views = tower(pixel_values=pixels.to(tower.device, tower.dtype)).pooler_output
        return {"views": normalize(views.float(), dim=1)}

    @torch.no_grad()
    def embed(self, texts: Sequence[str]) -> Tensor:
        """[texts, GIST], of length 1. It reads its last token, so each text is padded as in its training.
        That is too slow for a question's words, so only training calls this."""
        tokenizer = self.load_processor("PreTrainedTokenizerFast", online=True)
        tower, parts = self.load_network("SiglipTextModel"), []
        length = tower.config.max_position_embeddings
        for start in range(0, len(texts), _TEXT_BATCH):
            some = list(texts[start : start + _TEXT_BATCH])
            ids = tokenizer(
                some, padding="max_length", truncation=True, max_length=length, return_tensors="pt"
            )
            parts.append(tower(input_ids=ids.input_ids.to(tower.device)).pooler_output.float().cpu())
        return normalize(torch.cat(parts), dim=1)

    @cached_property
    def _loaded(self) -> tuple[Any, Any]:
        return self.load_processor("AutoImageProcessor", backend="pil"), self.load_network(
            "SiglipVisionModel"
        )
