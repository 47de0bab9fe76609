"""The gold objects of a corpus as arrays."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from mgn.training.image.corpus import RenderSet
from parsers.image.heatmap import Proposals
from parsers.image.settings import SIZE, ParserSettings

FOUND = 0.8  # a proposal of the right size within this many radii of an object's centre has found it
MISSED = 1.1  # a proposal that is further than this from every object is false


@dataclass(frozen=True)
class Labels:
    """The labels of all visible objects, padded to n for each image. The padding's classes are -1."""

    centres: np.ndarray  # [images, n, 2]
    radii: np.ndarray  # [images, n], in pixels
    boxes: np.ndarray  # [images, n, 4]
    hidden: np.ndarray  # [images, n]
    classes: dict[str, np.ndarray]  # each attribute, and "height" → [images, n] indices of values

    @property
    def present(self) -> np.ndarray:
        return self.classes[SIZE] >= 0

    def distances(self, images: np.ndarray | int, centres: np.ndarray, sizes: np.ndarray) -> np.ndarray:
        """Return distances [proposals, n] to the image's objects, in radii; infinite if sizes differ."""
        apart = np.linalg.norm(centres[:, None] - self.centres[images], axis=2) / self.radii[images]
        return np.where(sizes[:, None] == self.classes[SIZE][images], apart, np.inf)

    def emphasised(self) -> np.ndarray:
        """Return (image, object) pairs [m, 2], in which more occluded objects are repeated more often."""
        return np.repeat(
            np.argwhere(self.present), 1 + (7 * self.hidden[self.present]).round().astype(int), 0
        )

    def score(self, proposals: Sequence[Proposals]) -> dict[str, float]:
        """Return a finder's metrics. A missed object is lost, while a false proposal only costs time."""
        found = false = 0
        for image, proposed in enumerate(proposals):
            near = self.distances(image, proposed.centres, proposed.sizes) < FOUND
            found, false = found + near.any(0).sum(), false + (~near.any(1)).sum()
        total = self.present.sum()
        return {
            "score": (found - 0.02 * false) / total,
            "recall": found / total,
            "false": false / len(proposals),
        }


def make_labels(corpus: RenderSet, settings: ParserSettings) -> Labels:
    shown = [[item for item in scene.objects if item.box] for scene in corpus.scenes]
    counts = np.array([len(objects) for objects in shown])
    present = np.arange(counts.max()) < counts[:, None]

    def padded(values: np.ndarray, padding: float) -> np.ndarray:
        table = np.full(present.shape + values.shape[1:], padding, values.dtype)
        table[present] = values
        return table

    items = [item for objects in shown for item in objects]
    classes = {
        name: np.array([values.index(item.attributes[name]) for item in items])
        for name, values in settings.attributes.items()
    }
    classes["height"] = np.abs(np.array([item.position for item in items])[:, 2:] - settings.heights).argmin(
        1
    )
    centres, hidden = np.array([item.pixel_coords for item in items])[:, :2], np.concatenate(corpus.hidden)
    return Labels(
        padded(centres, 0),
        padded(settings.pixel_radii(centres, classes[SIZE]), 1),
        padded(np.array([item.box for item in items]), 0),
        padded(hidden[hidden < 1], 0),
        {name: padded(values, -1) for name, values in classes.items()},
    )
