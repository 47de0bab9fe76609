"""Training the image parser's describer (its second stage), on true objects and false proposals."""

from collections.abc import Mapping
from functools import cached_property

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from executor.scene import Scene
from mgn.evaluation.parsing import score_scenes
from mgn.training.engine.loop import Objective
from mgn.training.engine.sharing import in_parts
from mgn.training.image.augmentation import any_below, chance, exposed, normal, recolored, uniform
from mgn.training.image.corpus import RenderSet
from mgn.training.image.finding import batches, propose
from mgn.training.image.labels import FOUND, MISSED, make_labels
from parsers.image.describer import WINDOW, crops
from parsers.image.layers import as_input
from parsers.image.parser import ImageParser, mirrored_boxes
from parsers.image.settings import SIZE

MINED_IMAGES = 2500  # how many images the finder runs on to collect its false proposals
MISTAKE_SHARE, STRAY_SHARE = (
    0.1,
    0.07,
)  # shares of the crops; a stray crop is off centre, or has the wrong size


class DescriberObjective(Objective):
    """The describer's loss on crops: whether each shows an object, and its attributes, centre and box."""

    def __init__(self, parser: ImageParser, training: RenderSet, validation: RenderSet) -> None:
        super().__init__()
        self.parser = parser
        parser.finder.requires_grad_(False)
        self.training_set, self.validation_set = training, validation
        self.labels = make_labels(training, parser.settings)
        self.pairs = self.labels.emphasised()
        self.size = len(self.pairs)

    @cached_property
    def mistakes(self) -> np.ndarray:
        """The finder's false proposals, [m, 4]: the image, x, y and size of each."""
        rows = []
        for image, found in enumerate(propose(self.parser.finder.eval(), self.training_set[:MINED_IMAGES])):
            false = (self.labels.distances(image, found.centres, found.sizes) > MISSED).all(1)
            rows.append(
                np.column_stack([np.full(len(found.sizes), image), found.centres, found.sizes])[false]
            )
        return np.concatenate(rows)

    def forward(self, indices: np.ndarray) -> Mapping[str, Tensor]:
        device = next(self.parameters()).device
        pixels, labels = self._crops(*self._proposals(*self.pairs[indices].T))
        colors = exposed(as_input(pixels, device))
        wanted = {name: torch.from_numpy(column).to(device) for name, column in labels.items()}
        outputs = self.parser.describer(recolored(colors), colors, wanted.pop(SIZE))

        distance = wanted.pop("distance")
        real = distance < FOUND
        decided = real | (distance > MISSED)
        losses = {
            "object": F.binary_cross_entropy_with_logits(outputs["object"][:, 0], real.float(), decided)
        }
        for name, target in wanted.items():
            if name in ("offset", "box"):
                each = F.smooth_l1_loss(outputs[name], target, reduction="none", beta=0.05).mean(1)
            else:
                each = F.cross_entropy(outputs[name], target, reduction="none")
            losses[name] = (each * real).mean() * (0.3 if name in ("box", "height") else 1.0)
        return {"loss": torch.stack(list(losses.values())).sum(), **losses}

    def _proposals(
        self, images: np.ndarray, objects: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Simulate the finder's proposals, and return their images, centres and sizes."""
        labels, settings, count = self.labels, self.parser.settings, len(images)
        stray = chance(STRAY_SHARE, count)
        any_size = any_below(len(settings.radii), count)
        sizes = np.where(stray, any_size, labels.classes[SIZE][images, objects])
        spreads = (
            np.where(stray, 0.8, 0.1 + 0.25 * labels.hidden[images, objects]) * labels.radii[images, objects]
        )
        noise = normal(count, 2)
        centres = labels.centres[images, objects] + spreads[:, None] * noise
        if len(self.mistakes):
            false = chance(MISTAKE_SHARE, count)
            rows = self.mistakes[any_below(len(self.mistakes), count)][false]
            images[false], centres[false], sizes[false] = (
                rows[:, 0],
                rows[:, 1:3] + 2 * noise[false],
                rows[:, 3],
            )
        return images, centres.clip(0, settings.viewpoint.size), sizes

    def _crops(
        self, images: np.ndarray, centres: np.ndarray, sizes: np.ndarray
    ) -> tuple[np.ndarray, dict[str, np.ndarray]]:
        """Return randomly zoomed, stretched and mirrored crops, and their nearest objects' labels."""
        labels, count = self.labels, len(images)
        stretch = (uniform(0.92, 1.08, count, 1) * uniform(0.96, 1.04, count, 2)).numpy()
        radii = self.parser.settings.pixel_radii(centres, sizes)[:, None] * stretch  # [batch, 2]
        starts = (centres - WINDOW * radii - 1).clip(0).astype(int)
        regions = np.hstack([starts, centres + WINDOW * radii + 2]).astype(int).tolist()
        mirrored = chance(0.5, count)
        parts = (
            self.training_set.region(image, *region) for image, region in zip(images, regions, strict=True)
        )
        pixels = crops(parts, centres - starts, radii, mirrored)

        distances = labels.distances(images, centres, sizes)
        nearest = (images, distances.argmin(1))
        offsets = (labels.centres[nearest] - centres) / radii
        boxes = (labels.boxes[nearest] - np.tile(centres, 2)) / np.tile(radii, 2)
        offsets[mirrored, 0], boxes[mirrored] = -offsets[mirrored, 0], mirrored_boxes(boxes[mirrored])
        lengths = {"distance": distances.min(1), "offset": offsets, "box": boxes}
        classes = {name: values[nearest] for name, values in labels.classes.items()} | {SIZE: sizes}
        return pixels, {name: values.astype(np.float32) for name, values in lengths.items()} | classes

    def validate(self) -> Mapping[str, float]:
        def parse(part: slice) -> list[Scene]:
            return [scene for some in batches(self.validation_set[part]) for scene in self.parser.parse(some)]

        score = score_scenes(in_parts(parse, len(self.validation_set)), self.validation_set.scenes)
        return {"score": score.f1, "precision": score.precision, "recall": score.recall}
