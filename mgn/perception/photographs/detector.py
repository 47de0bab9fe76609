"""OWL-ViT (Minderer et al., 2022), which gives boxes that any words can be scored against."""

import hashlib
import sys
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from PIL import Image
from safetensors import SafetensorError
from safetensors.torch import load_file, save
from torch import Tensor
from torch.nn.functional import normalize

from mgn.io.output import atomic_path
from mgn.io.stamps import file_stamp
from mgn.nn.devices import find_device
from mgn.perception.hub_detector import quietly
from mgn.perception.scene_parser import HUB_WEIGHTS
from programs.errors import InputError, require_extra

DETECTOR, _MEGABYTES = "google/owlvit-base-patch32", 613
WIDTH = 512  # of its embeddings
THUMBNAIL = 96
_PURPOSE = "a photograph"
_TEXT_BATCH = 256


class Detections(NamedTuple):
    """A box's logit for a text is ``(embedding · text + shift) * scale``."""

    boxes: Tensor  # [boxes, 4]: left, top, right, bottom, from 0 to 1
    embeddings: Tensor  # [boxes, WIDTH], of length 1, in half precision
    shifts: Tensor  # [boxes]
    scales: Tensor  # [boxes]
    thumbnail: Tensor  # [THUMBNAIL, THUMBNAIL, 3], for colours


def thumbnail_of(picture: Image.Image) -> Tensor:
    return torch.as_tensor(np.array(picture.resize((THUMBNAIL, THUMBNAIL), Image.Resampling.BOX)))


class OpenDetector:
    """``name`` is on the Hugging Face hub, or is a folder with a copy. It is loaded when first needed."""

    def __init__(self, name: str = DETECTOR, device: str = "cpu") -> None:
        self.name, self._device = name, device

    @cached_property
    def stamp(self) -> str:
        return file_stamp(Path(self.name, HUB_WEIGHTS)) if Path(self.name).is_dir() else self.name

    def detect(self, picture: Image.Image) -> Detections:
        """From the cache, if these pixels were seen before."""
        with require_extra("transformers", _PURPOSE):
            from huggingface_hub.constants import HF_ASSETS_CACHE
        digest = hashlib.sha256(f"{self.stamp} {picture.size}".encode())
        digest.update(picture.tobytes())
        path = Path(HF_ASSETS_CACHE, "mgn", f"{digest.hexdigest()}.safetensors")
        with suppress(OSError, SafetensorError, TypeError):
            return Detections(**{name: part.clone() for name, part in load_file(path).items()})
        detections = self._detect(picture)
        with suppress(OSError, InputError), atomic_path(path) as draft:  # a full disk only costs time
            draft.write_bytes(save(detections._asdict()))
        return detections

    @torch.no_grad()
    def _detect(self, picture: Image.Image) -> Detections:
        processor, model = self._loaded
        # It sees the whole picture, squeezed to a square, so its boxes are shares of the sides.
        pixels = processor.image_processor(images=picture, return_tensors="pt").pixel_values
        grid, _ = model.image_embedder(pixel_values=pixels.to(model.device))
        features, head = grid.flatten(1, 2), model.class_head
        centres, sizes = model.box_predictor(features, grid)[0].split(2, dim=1)
        parts = (
            torch.cat([centres - sizes / 2, centres + sizes / 2], dim=1).clamp(0, 1),
            normalize(head.dense0(features[0]), dim=1).half(),
            head.logit_shift(features)[0, :, 0],
            head.elu(head.logit_scale(features))[0, :, 0] + 1,
            thumbnail_of(picture),
        )
        return Detections._make(part.cpu().contiguous() for part in parts)

    @torch.no_grad()
    def embed(self, texts: Sequence[str]) -> Tensor:
        """[texts, WIDTH], of length 1. It reads at most 16 tokens of each."""
        processor, model = self._loaded
        limit, parts = model.config.text_config.max_position_embeddings, []
        for start in range(0, len(texts), _TEXT_BATCH):
            some = list(texts[start : start + _TEXT_BATCH])
            tokens = processor.tokenizer(
                some, padding=True, truncation=True, max_length=limit, return_tensors="pt"
            )
            parts.append(model.owlvit.get_text_features(**tokens.to(model.device)).pooler_output.cpu())
        return normalize(torch.cat(parts), dim=1)

    @cached_property
    def _loaded(self) -> tuple[Any, Any]:
        with require_extra("transformers", _PURPOSE):
            import transformers
            from huggingface_hub import try_to_load_from_cache
        is_here = Path(self.name).is_dir()
        try:
            if not is_here:
                files = "config.json", HUB_WEIGHTS, "preprocessor_config.json", "vocab.json"
                is_here = all(isinstance(try_to_load_from_cache(self.name, name), str) for name in files)
            if not is_here:
                size = f" ({_MEGABYTES} MB)" * (self.name == DETECTOR)
                print(f"Fetching {self.name}{size} from the Hugging Face hub, once.", file=sys.stderr)
            with torch.inference_mode(False), quietly(transformers.logging, hide_bars=is_here):
                processor = transformers.OwlViTProcessor.from_pretrained(
                    self.name, local_files_only=is_here, backend="pil"
                )
                model, report = transformers.OwlViTForObjectDetection.from_pretrained(
                    self.name,
                    local_files_only=is_here,
                    use_safetensors=True,
                    dtype=torch.float32,
                    output_loading_info=True,
                )
        except (OSError, ValueError, RuntimeError, SafetensorError) as error:
            cause = " ".join(str(error).split())[:200]
            if is_here:
                raise InputError(f"{self.name}: is no sound copy of OWL-ViT: {cause}") from None
            raise InputError(
                f"{self.name} could not be fetched; go online once, or give a folder with a copy as --parser"
            ) from None
        if report["missing_keys"] or model.config.projection_dim != WIDTH:
            raise InputError(f"{self.name}: is no copy of {DETECTOR}")
        return processor, model.to(find_device(self._device))
