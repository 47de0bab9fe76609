"""Training the image parser's finder (its first stage), which is a heat map or Mask R-CNN."""

from collections.abc import Iterator, Mapping

import numpy as np
import torch
from PIL import Image, ImageOps
from torch import Tensor
from torch.nn import functional as F

from mgn.training.engine.loop import Objective
from mgn.training.engine.sharing import in_parts
from mgn.training.image.augmentation import chance, exposed, recolored, uniform
from mgn.training.image.corpus import RenderSet, traced
from mgn.training.image.labels import make_labels
from parsers.image.heatmap import SHRINK, STRIDE, HeatmapFinder, Proposals
from parsers.image.layers import as_input
from parsers.image.maskrcnn import MaskRCNNFinder
from parsers.image.parser import ImageParser
from parsers.image.settings import SIZE

WINDOW = 160  # the side of the square crops that the heat map trains on, in pixels


def batches(corpus: RenderSet, size: int = 8) -> Iterator[list[Image.Image]]:
    for start in range(0, len(corpus), size):
        yield [Image.fromarray(pixels) for pixels in corpus.images[start : start + size]]


@torch.no_grad()
def propose(finder: HeatmapFinder | MaskRCNNFinder, corpus: RenderSet) -> list[Proposals]:
    """Run the finder on a corpus as a trained parser would: in float32, even during a training step."""

    def look(part: slice) -> list[Proposals]:
        return [found for images in batches(corpus[part]) for found in finder.propose(images)]

    with torch.autocast(next(finder.parameters()).device.type, enabled=False):
        return in_parts(look, len(corpus))


class FinderObjective(Objective):
    """The base class of the finders' objectives, which holds their data and validates them."""

    def __init__(self, parser: ImageParser, training: RenderSet, validation: RenderSet) -> None:
        super().__init__()
        self.finder = parser.finder
        self.training_set, self.validation_set = training, validation
        self.labels = make_labels(training, parser.settings)
        self.validation_labels = make_labels(validation, parser.settings)

    def validate(self) -> Mapping[str, float]:
        return self.validation_labels.score(propose(self.finder, self.validation_set))


class HeatmapObjective(FinderObjective):
    """The heat map's loss. It trains on crops around objects, since most of an image is empty ground."""

    def __init__(self, parser: ImageParser, training: RenderSet, validation: RenderSet) -> None:
        super().__init__(parser, training, validation)
        self.pairs = self.labels.emphasised()
        self.size = len(self.pairs)
        self.sizes = len(parser.settings.radii)

    def forward(self, indices: np.ndarray) -> Mapping[str, Tensor]:
        device = next(self.parameters()).device
        images, objects = self.pairs[indices].T
        height, width = self.training_set.images.shape[1:3]
        reach = np.where(chance(0.9, len(images)), 45, width)[:, None]  # now and then, anywhere
        corners = (
            self.labels.centres[images, objects] - WINDOW / 2 + reach * uniform(-1, 1, len(images), 2).numpy()
        )
        corners = corners.clip(0, (width - WINDOW, height - WINDOW)).astype(int)
        targets, windows = self._targets(images, corners), []
        for index, mirrored in enumerate(chance(0.5, len(images))):
            window = self.training_set.region(images[index], *corners[index], *corners[index] + WINDOW)
            if mirrored:
                window, targets[index] = ImageOps.mirror(window), targets[index, ..., ::-1]
            windows.append(np.asarray(window.reduce(SHRINK)))
        rows = (corners[:, 1:] + np.arange(0, WINDOW, SHRINK)) / height

        pixels = recolored(exposed(as_input(np.stack(windows), device)))
        logits = self.finder(pixels, torch.tensor(rows, dtype=torch.float32, device=device)).float()
        wanted = torch.tensor(targets, dtype=torch.float32, device=device)
        # The quality focal loss: cells that are already right, the ground above all, count for little.
        errors = F.binary_cross_entropy_with_logits(logits, wanted, reduction="none")
        return {"loss": (errors * (logits.sigmoid() - wanted).abs() * (1 + wanted)).sum() / len(indices)}

    def _targets(self, images: np.ndarray, corners: np.ndarray) -> np.ndarray:
        """Return heat maps [batch, sizes, cells, cells] with a Gaussian on each object's centre."""
        centres = self.labels.centres[images] - corners[:, None]  # [batch, n, 2]
        spreads = 4 + 0.18 * self.labels.radii[images][..., None, None]
        gaps = (np.arange(STRIDE / 2, WINDOW, STRIDE) - centres[..., None]) / spreads
        along = np.exp(-0.5 * gaps**2).round(4)  # denormal floats would slow everything down
        bells = along[:, :, 1, :, None] * along[:, :, 0, None, :]  # [batch, n, cells, cells]
        of_size = self.labels.classes[SIZE][images][:, None] == np.arange(self.sizes)[:, None]
        return (of_size[..., None, None] * bells[:, None]).max(2)


class MaskRCNNObjective(FinderObjective):
    """Mask R-CNN's own five losses, on whole images and the renderer's masks."""

    def __init__(self, parser: ImageParser, training: RenderSet, validation: RenderSet) -> None:
        super().__init__(parser, training, validation)
        self.size = len(training)

    def forward(self, indices: np.ndarray) -> Mapping[str, Tensor]:
        assert isinstance(self.finder, MaskRCNNFinder)
        device = next(self.parameters()).device
        targets = []
        for image in indices:
            scene, present = self.training_set.scenes[image], self.labels.present[image]
            masks = traced(scene)[1].masks[self.training_set.hidden[image] < 1]
            targets.append(
                {
                    "boxes": torch.tensor(
                        self.labels.boxes[image, present], dtype=torch.float32, device=device
                    ),
                    "labels": torch.tensor(1 + self.labels.classes[SIZE][image, present], device=device),
                    "masks": torch.tensor(masks, dtype=torch.uint8, device=device),
                }
            )
        losses = self.finder.network(
            list(exposed(as_input(self.training_set.images[indices], device))), targets
        )
        return {"loss": sum(losses.values()), **losses}
