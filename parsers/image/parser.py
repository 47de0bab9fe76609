"""The CLEVR image parser: it proposes centres, classifies a crop of each, and drops overlapping objects."""

from collections.abc import Sequence
from itertools import islice

import numpy as np
import torch
from PIL import Image
from scipy.special import expit, logit, softmax
from torch import nn

from executor.scene import Scene, SceneObject, spatial_relationships
from parsers.image.describer import Describer, crops
from parsers.image.framing import Window, framed, windows
from parsers.image.heatmap import HeatmapFinder
from parsers.image.layers import as_input
from parsers.image.maskrcnn import MaskRCNNFinder
from parsers.image.settings import SIZE, ParserSettings

SURE = 0.995  # proposals below this confidence are classified again, with test-time augmentation
HOPELESS = 0.01  # unless their probability of being an object is below this
MORE_LOOKS = ((1.0, True), (0.92, False), (1.08, True))  # zoom, and whether mirrored
FINDER_WEIGHT = 0.5  # the weight of the first stage's log-odds, which are added to the second's
MIN_SPACING = 0.85  # between two centres, as a share of the two radii together

# The describer's outputs for n proposals, with lengths in pixels. Each entry is [n, ...].
Findings = dict[str, np.ndarray]


class ImageParser(nn.Module):
    """A two-stage parser: ``finder`` proposes centres and sizes, and ``describer`` classifies them."""

    def __init__(self, settings: ParserSettings) -> None:
        super().__init__()
        self.settings = settings
        sizes = len(settings.radii)
        self.finder: HeatmapFinder | MaskRCNNFinder = (
            HeatmapFinder(sizes)
            if settings.finder == "heatmap"
            else MaskRCNNFinder(sizes, settings.viewpoint.size)
        )
        self.describer = Describer(settings.attributes, len(settings.heights))
        self.to(memory_format=torch.channels_last)  # type: ignore[call-overload]

    def parse(self, images: Sequence[Image.Image]) -> list[Scene]:
        """Parse each RGB image, with ``pixel_coords`` and boxes in that image's own pixels."""
        return [scene for scene, _ in self.describe(images)]

    def describe(self, images: Sequence[Image.Image]) -> list[tuple[Scene, np.ndarray]]:
        """Return each image's scene, with its objects' pooled features [objects, width]."""
        view = self.settings.viewpoint.size
        choices = [windows(image, view) for image in images]
        looks = [
            (framed(image, one, view), one) for image, own in zip(images, choices, strict=True) for one in own
        ]
        found = iter(self._describe(looks) if looks else ())
        # A wrong window distorts the objects, which lowers the parser's confidence.
        return [min(islice(found, len(own)), key=lambda seen: _unsureness(seen[0])) for own in choices]

    @torch.no_grad()
    def _describe(self, views: list[tuple[Image.Image, Window]]) -> list[tuple[Scene, np.ndarray]]:
        frames = [frame for frame, _ in views]
        proposals = self.finder.propose(frames)
        owners = np.repeat(np.arange(len(frames)), [len(found.sizes) for found in proposals])
        centres = np.concatenate([found.centres for found in proposals])
        sizes = np.concatenate([found.sizes for found in proposals])
        prior = FINDER_WEIGHT * logit(np.concatenate([found.scores for found in proposals]).clip(0.01, 0.99))

        findings = self._look([frames[owner] for owner in owners], centres, sizes)
        moved = np.linalg.norm(findings["centre"] - centres, axis=1) / self.settings.pixel_radii(
            centres, sizes
        )
        again = (self._confidence(findings) < SURE) | (moved > 0.3)
        again &= expit(findings["object"][:, 0]) > HOPELESS
        doubtful = [frames[owner] for owner in owners[again]]
        looks = [self._look(doubtful, findings["centre"][again], sizes[again], *how) for how in MORE_LOOKS]
        for name, values in findings.items():
            values[again] = np.mean([values[again], *(look[name] for look in looks)], 0)
        findings["object"] += prior[:, None]
        findings[SIZE] = sizes
        return [
            self._scene({name: values[owners == index] for name, values in findings.items()}, window)
            for index, (_, window) in enumerate(views)
        ]

    def _look(
        self,
        frames: list[Image.Image],
        centres: np.ndarray,
        sizes: np.ndarray,
        zoom: float = 1.0,
        mirrored: bool = False,
    ) -> Findings:
        device = self.describer.heads.weight.device
        # Untrained or damaged weights may point anywhere, and beyond the horizon objects have no size.
        side = max(self.settings.viewpoint.size)
        centres = centres.clip(-side, 2 * side)
        radii = zoom * self.settings.pixel_radii(centres, sizes)[:, None].clip(1, side)
        pixels = as_input(crops(frames, centres, radii.repeat(2, 1), np.full(len(frames), mirrored)), device)
        outputs = self.describer(pixels, pixels, torch.from_numpy(sizes).to(device))
        findings = {name: values.cpu().numpy() for name, values in outputs.items()}
        offset, box = findings.pop("offset"), findings["box"]
        if mirrored:
            offset, box = offset * (-1, 1), mirrored_boxes(box)
        return findings | {"centre": centres + radii * offset, "box": np.tile(centres, 2) + radii * box}

    def _confidence(self, findings: Findings) -> np.ndarray:
        """Return the probability that there is an object and that all its attributes are right."""
        chances = [softmax(findings[name], 1).max(1) for name in self.settings.attributes if name != SIZE]
        return expit(findings["object"][:, 0]) * np.prod(chances, 0)

    def _scene(self, findings: Findings, window: Window) -> tuple[Scene, np.ndarray]:
        settings = self.settings
        heights = np.array(settings.heights)[findings["height"].argmax(1)]
        positions, depths = settings.viewpoint.locate(findings["centre"], heights)
        odds, confidences = findings["object"][:, 0], self._confidence(findings)
        kept: list[int] = []
        for index in np.argsort(-odds)[: (odds > 0).sum()]:
            gaps = np.linalg.norm(positions[kept, :2] - positions[index, :2], axis=1)
            if (gaps > MIN_SPACING * (heights[kept] + heights[index])).all():
                kept.append(index)
        kept.sort(key=lambda index: findings["centre"][index, 0])

        corner, end = np.array(window[:2]), np.array(window[2:])
        scale = (end - corner) / settings.viewpoint.size
        values = {name: findings[name].argmax(1) for name in settings.attributes if name != SIZE}
        values[SIZE] = findings[SIZE]
        objects = []
        for index in kept:
            x, y = (corner + findings["centre"][index] * scale).round().tolist()
            box = (corner + findings["box"][index].reshape(2, 2) * scale).clip(corner.clip(0), end).ravel()
            objects.append(
                SceneObject(
                    {name: known[values[name][index]] for name, known in settings.attributes.items()},
                    position=tuple(positions[index].round(4).tolist()),
                    pixel_coords=(int(x), int(y), round(float(depths[index]), 4)),
                    box=tuple(box.round(1).tolist()),
                    confidence=round(float(confidences[index]), 4),
                )
            )
        # CLEVR keeps centres 0.4 apart along each direction, so no margin leaves the most room for error.
        relationships = spatial_relationships(positions[kept].tolist(), settings.directions, margin=0.0)
        scene = Scene(tuple(objects), relationships, directions=settings.directions, parsed=True)
        return scene, findings["features"][kept]


def _unsureness(scene: Scene) -> float:
    """Return the mean log-probability that an object is misread."""
    chances = [1.0001 - (item.confidence or 0) for item in scene.objects]
    return float(np.log(chances or [1]).mean())


def mirrored_boxes(boxes: np.ndarray) -> np.ndarray:
    """Mirror boxes [..., 4] about x = 0."""
    return boxes[..., [2, 1, 0, 3]] * (-1, 1, -1, 1)
