"""OWL-ViT (Minderer et al., 2022), an open-vocabulary detector whose boxes can be scored against any text."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import torch
from PIL import Image
from torch import Tensor
from torch.nn.functional import normalize

from mgn.perception.photographs.hub_models import DETECTOR_MEGABYTES, HubModel

WIDTH = 512  # the embedding width
THUMBNAIL = 96
_TEXT_BATCH = 256


class Detections(NamedTuple):
    """The detector's output for a picture. A box's logit is ``(embedding · text + shift) * scale``."""

    boxes: Tensor  # [boxes, 4]: left, top, right, bottom, from 0 to 1
    embeddings: Tensor  # [boxes, WIDTH], of length 1, in half precision
    shifts: Tensor  # [boxes]
    scales: Tensor  # [boxes]
    thumbnail: Tensor  # [THUMBNAIL, THUMBNAIL, 3], for colours


def thumbnail_of(picture: Image.Image) -> Tensor:
    return torch.as_tensor(np.array(picture.resize((THUMBNAIL, THUMBNAIL), Image.Resampling.BOX)))


class OpenDetector(HubModel):
    """OWL-ViT, with its detections cached on disk."""

    name, megabytes = "google/owlvit-base-patch32", DETECTOR_MEGABYTES
    files = (*HubModel.files, "vocab.json", "merges.txt")

    def detect(self, picture: Image.Image) -> Detections:
        return Detections(**self.cached(picture, self._detect))

    def _detect(self, picture: Image.Image) -> dict[str, Tensor]:
        processor, model = self._loaded
        # The model sees the whole picture resized to a square, so its boxes are fractions of the sides.
        pixels = processor.image_processor(images=picture, return_tensors="pt").pixel_values
        grid, _ = model.image_embedder(pixel_values=pixels.to(model.device, model.owlvit.dtype))
        grid = grid.float()
        features, head = grid.flatten(1, 2), model.class_head
        centres, sizes = model.box_predictor(features, grid)[0].split(2, dim=1)
        return Detections(
            torch.cat([centres - sizes / 2, centres + sizes / 2], dim=1).clamp(0, 1),
            normalize(head.dense0(features[0]), dim=1).half(),
            head.logit_shift(features)[0, :, 0],
            head.elu(head.logit_scale(features))[0, :, 0] + 1,
            thumbnail_of(picture),
        )._asdict()

    @torch.no_grad()
    def embed(self, texts: Sequence[str]) -> Tensor:
        """Embed texts as unit vectors, [texts, WIDTH]. Only the first 16 tokens of each are read."""
        processor, model = self._loaded
        limit, parts = model.config.text_config.max_position_embeddings, []
        for start in range(0, len(texts), _TEXT_BATCH):
            some = list(texts[start : start + _TEXT_BATCH])
            tokens = processor.tokenizer(
                some, padding=True, truncation=True, max_length=limit, return_tensors="pt"
            )
            parts.append(
                model.owlvit.get_text_features(**tokens.to(model.device)).pooler_output.float().cpu()
            )
        return normalize(torch.cat(parts), dim=1)

    def _adapt(self, network: Any) -> None:
        for head in network.box_head, network.class_head:  # boxes need more digits than bfloat16 has
            head.float()

    @cached_property
    def _loaded(self) -> tuple[Any, Any]:
        model = self.load_network("OwlViTForObjectDetection")
        return self.load_processor("OwlViTProcessor", backend="pil"), model
