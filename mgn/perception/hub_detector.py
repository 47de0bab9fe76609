"""Regions of photographs, from a pre-trained detector of the DETR family."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import Any

import torch
from safetensors import SafetensorError

from mgn.datasets.regions import Regions
from mgn.io.hub import refuse_full_disk, revision_of
from mgn.io.images import ImageSource, read_image
from mgn.nn.devices import find_device
from programs.errors import InputError, require_extra

DEFAULT_DETECTOR = "facebook/detr-resnet-50"
REGIONS = 12

# DETR checkpoints ask for timm's ResNets, which need torchvision. We load the weights into the same networks
# in transformers, whose parameters have other names.
_RESNET_DEPTHS = {"resnet50": [3, 4, 6, 3], "resnet101": [3, 4, 23, 3]}
_BLOCK_PARTS = {
    r"downsample\.0": "shortcut.convolution",
    r"downsample\.1": "shortcut.normalization",
    **{f"conv{layer + 1}": f"layer.{layer}.convolution" for layer in range(3)},
    **{f"bn{layer + 1}": f"layer.{layer}.normalization" for layer in range(3)},
}
_RESNET_NAMES = {
    r"\.model\.conv1\.": ".model.embedder.embedder.convolution.",
    r"\.model\.bn1\.": ".model.embedder.embedder.normalization.",
    **{
        rf"\.model\.layer{stage + 1}\.(\d+)\.{theirs}\.": rf".model.encoder.stages.{stage}.layers.\1.{ours}."
        for stage in range(4)
        for theirs, ours in _BLOCK_PARTS.items()
    },
}


class HubDetector:
    """A detector from the Hugging Face hub, given by name or as a folder, and loaded on first use."""

    def __init__(self, name: str = DEFAULT_DETECTOR, device: str = "cpu") -> None:
        self.name = name
        self._device = find_device(device)

    @torch.inference_mode()
    def regions(self, image: ImageSource) -> Regions:
        """Return the 12 most confident detections, best first, with the last decoder states as features."""
        picture = read_image(image)
        processor, model = self._loaded
        output = model(**processor(images=picture, return_tensors="pt").to(self._device))
        logits = output.logits[0]  # [queries, classes]
        has_no_object_class = logits.shape[1] > model.config.num_labels
        scores = logits.softmax(1)[:, :-1] if has_no_object_class else logits
        best = scores.amax(1).argsort(descending=True, stable=True)[:REGIONS]
        centres, sizes = output.pred_boxes[0, best].split(2, dim=1)
        boxes = torch.cat([centres - sizes / 2, centres + sizes / 2], dim=1).clamp(0, 1)
        states = output.last_hidden_state[0, -len(logits) :]  # YOLOS has the image's patches before these
        return Regions(states[best].cpu().numpy(), boxes.cpu().numpy())

    @cached_property
    def _loaded(self) -> tuple[Any, Any]:
        with require_extra("transformers", "a detector from the model hub"):
            import transformers
        try:
            with torch.inference_mode(False), quietly(transformers.logging):
                processor, model, missing = _load(transformers, self.name)
        except (OSError, ValueError, ImportError, RuntimeError, SafetensorError) as error:
            refuse_full_disk(error)
            cause = " ".join(str(error).split())[:300]
            raise InputError(f"{self.name}: cannot be loaded as a detector: {cause}") from None
        if missing:
            raise InputError(
                f"{self.name}: is not a trained detector: it lacks weights such as {min(missing)}"
            )
        return processor, model.to(self._device)


@contextmanager
def quietly(logging: Any, hide_bars: bool = False) -> Iterator[None]:
    """Silence transformers' report of unused weights on loading. Callers check for missing weights."""
    level, bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
    if hide_bars:
        logging.disable_progress_bar()
    logging.set_verbosity_error()
    try:
        yield
    finally:
        logging.set_verbosity(level)
        if hide_bars and bars:
            logging.enable_progress_bar()


def _load(transformers: Any, name: str) -> tuple[Any, Any, set[str]]:
    """Return the image processor, the model, and the names of the weights that the checkpoint lacks."""
    source = {"revision": revision_of(name), "trust_remote_code": False}
    config = transformers.AutoConfig.from_pretrained(name, **source)
    depths = _RESNET_DEPTHS.get(getattr(getattr(config, "backbone_config", None), "backbone", ""))
    renamed = None
    if depths and config.model_type == "detr" and not config.dilation:
        config.backbone_config = transformers.ResNetConfig(depths=depths, out_indices=[1, 2, 3, 4])
        renamed = _RESNET_NAMES
    model, report = transformers.AutoModelForObjectDetection.from_pretrained(
        name,
        config=config,
        key_mapping=renamed,
        dtype=torch.float32,
        use_safetensors=True,
        output_loading_info=True,
        **source,
    )
    # Always resize with Pillow, so that the features do not depend on which packages are installed.
    processor = transformers.AutoImageProcessor.from_pretrained(name, backend="pil", **source)
    return processor, model, report["missing_keys"]
