"""Probes of whether each of a region's concept slots encodes a single attribute."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
import torch

from executor.scene import Scene
from mgn.datasets.regions import Regions
from mgn.reasoners.deal.reasoner import DEAL
from mgn.reports.sweep import SlotProbeScores

_BATCH = 100
_NEAR = 20 / 480  # the largest distance between a region's centre and its object's, in picture widths
PICTURE = np.array([480, 320])
_RIDGE = 1.0


class MatchedRegions(NamedTuple):
    """The regions of some pictures that could be matched to gold objects, with their attributes."""

    pictures: list[Regions]
    places: np.ndarray  # [objects, 2]: the picture, and the region in it
    attributes: dict[str, np.ndarray]  # each [objects], of values

    def among(self, pairs: Collection[tuple[str, str]]) -> np.ndarray:
        """Return a mask of the objects that have one of these colour-shape pairs, [objects]."""
        own = zip(self.attributes["color"], self.attributes["shape"], strict=True)
        return np.array([pair in pairs for pair in own], bool)

    def features(self) -> np.ndarray:
        """Return the model's input features, [objects, 1, features]."""
        return np.array([self.pictures[picture].features[region] for picture, region in self.places])[:, None]


def find_objects(pictures: Iterable[tuple[Scene, Regions]], most: int) -> MatchedRegions:
    """Match each picture's first ``most`` regions to the objects at their centres, where there are any."""
    kept, places, items = [], [], []
    for index, (scene, regions) in enumerate(pictures):
        kept.append(regions)
        placed = [(item, item.pixel_coords[:2]) for item in scene.objects if item.pixel_coords]
        for region, box in enumerate(regions.positions[:most] if placed else ()):
            offsets = np.array([pixel for _, pixel in placed]) - (box[:2] + box[2:]) / 2 * PICTURE
            distances = np.linalg.norm(offsets, axis=1) / PICTURE[0]
            if distances.min() < _NEAR:
                places.append((index, region))
                items.append(placed[distances.argmin()][0])
    names = items[0].attributes if items else ()
    return MatchedRegions(
        kept, np.array(places), {name: np.array([one.attributes[name] for one in items]) for name in names}
    )


@torch.no_grad()
def slots_of(model: DEAL, objects: MatchedRegions) -> np.ndarray:
    """Return the objects' concept slots Z_v, [objects, concepts, width]."""
    network, concepts, by_picture = model.network, model.config.settings.encoders.concepts, []
    for start in range(0, len(objects.pictures), _BATCH):
        pictures = objects.pictures[start : start + _BATCH]
        batch = network.batch([[]] * len(pictures), pictures)
        by_picture += list(
            network(batch).vision.vectors.unflatten(1, (-1, concepts))[batch.picture_of].cpu().numpy()
        )
    return np.array([by_picture[picture][region] for picture, region in objects.places])


def probed(fitting: np.ndarray, values: np.ndarray, testing: np.ndarray) -> np.ndarray:
    """Fit a ridge classifier on each slot, and return its predictions for ``testing``, [slots, objects].

    Args:
        fitting, testing: [objects, slots, width].
        values: [objects], those of ``fitting``.
    """
    names, codes = np.unique(values, return_inverse=True)
    targets = np.eye(len(names))[codes]
    mean, spread = fitting.mean(0), fitting.std(0) + 1e-6
    known, unknown = (((part - mean) / spread).astype(float).swapaxes(0, 1) for part in (fitting, testing))
    transposed = known.swapaxes(1, 2)  # [slots, width, objects]
    weights = np.linalg.solve(transposed @ known + _RIDGE * np.eye(known.shape[2]), transposed @ targets)
    return names[(unknown @ weights + targets.mean(0)).argmax(2)]


def separation(slots: np.ndarray, attributes: Mapping[str, np.ndarray]) -> float:
    """Score the slots from 0, if all attributes are spread alike over them, to 1, if no two share a slot.

    A linear probe detects even a faint signal, so this measures effect size instead: the variance that each
    attribute explains in each of the ``slots`` [objects, slots, width], in a joint linear model.
    """
    codes = [np.unique(values)[1:] == values[:, None] for values in attributes.values()]
    columns = [code - code.mean(0) for code in codes if code.size]  # each [objects, values - 1]
    effects = np.linalg.lstsq(np.hstack(columns), slots.reshape(len(slots), -1), rcond=None)[0]
    by_attribute = np.split(effects, np.cumsum([part.shape[1] for part in columns])[:-1])
    variances = np.array(
        [
            (part @ own).var(0).reshape(slots.shape[1:]).sum(1)
            for part, own in zip(columns, by_attribute, strict=True)
        ]
    )  # [attributes, slots]
    shares = variances / variances.sum(1, keepdims=True)
    return float((shares.max(0).sum() - 1) / max(len(shares) - 1, 1))


def probe_slots(
    objects: Sequence[MatchedRegions], vectors: Sequence[np.ndarray], new_pairs: Collection[tuple[str, str]]
) -> SlotProbeScores:
    """Fit on the first of the two ``objects`` and their ``vectors``, and test on the second."""
    (fitting, testing), (known, unknown) = objects, vectors
    new = testing.among(new_pairs)
    right = {
        name: probed(known, values, unknown) == testing.attributes[name]  # [slots, objects]
        for name, values in fitting.attributes.items()
    }
    old = {name: hits[:, ~new].mean(1).tolist() for name, hits in right.items()}
    held_out = {name: hits[:, new].mean(1).tolist() for name, hits in right.items()}
    return SlotProbeScores(old, held_out, separation(known, fitting.attributes))
