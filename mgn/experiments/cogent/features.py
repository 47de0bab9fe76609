"""DEAL's region features in CoGenT: the parser's, an entangled form of those, or the true attributes."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np

from executor.scene import Scene
from mgn.datasets.records import Question
from mgn.datasets.region_store import INDEX, RegionStore, write_regions
from mgn.datasets.regions import Regions
from mgn.experiments.cogent.data import CogentSplit
from mgn.experiments.cogent.slots import PICTURE
from mgn.training.deal.presets import DEALRecipe
from mgn.training.engine.processes import ProcessGroup
from programs.clevr import CLEVR
from programs.errors import InputError

ATTRIBUTES = ("color", "shape", "size", "material")  # in the order in which the grounded losses fill slots


def with_features(
    kind: str, part: CogentSplit, training: CogentSplit, processes: ProcessGroup
) -> CogentSplit:
    """Return ``part`` with regions of this ``kind``, which are computed once and cached on disk."""
    if kind == "parser":
        return part
    name = "entangled" if kind == "entangled" else "labels"
    folder = part.regions.folder
    out = folder.with_name(name if part is training else f"{name}-{folder.name}")
    processes.once(_store, name, part, training, out)
    return replace(part, regions=RegionStore(out))


def recipe_for(kind: str, recipe: DEALRecipe) -> DEALRecipe:
    """Adapt the recipe to ``concepts`` features: one attribute per slot, and no vision layer to mix them."""
    if kind != "concepts":
        return recipe
    encoders = replace(recipe.model.encoders, given_concepts=True, concepts=len(ATTRIBUTES), vision_layers=0)
    return replace(recipe, model=replace(recipe.model, encoders=encoders))


def labelled(scene: Scene) -> Regions:
    """Make a region at each object's centre, with its attributes one-hot in blocks of equal width."""
    values = [list(CLEVR.attributes[name]) for name in ATTRIBUTES]
    features = np.zeros((len(scene.objects), len(values), max(map(len, values))), np.float32)
    centres = np.zeros((len(scene.objects), 2), np.float32)
    for index, item in enumerate(scene.objects):
        if item.pixel_coords is None:
            raise InputError(f"the scene of image {scene.image_index} lacks its objects' pixel_coords")
        centres[index] = item.pixel_coords[:2] / PICTURE
        for slot, name in enumerate(ATTRIBUTES):
            features[index, slot, values[slot].index(item.attributes[name])] = 1
    return Regions(features.reshape(len(features), -1), np.hstack([centres, centres]))


def entangler(sample: np.ndarray) -> Callable[[Regions], Regions]:
    """Return a function that entangles features, such as those of colour and of shape.

    Each new feature is the product of two random mixtures of the old ones. ``sample`` [regions, features]
    gives the old features' scale.
    """
    mean, spread = sample.mean(0), sample.std(0) + 1e-6
    rng, width = np.random.default_rng(0), sample.shape[1]
    mixing, shifts = rng.normal(0, width**-0.5, (2, width, width)), rng.normal(size=(2, 1, width))

    def entangled(regions: Regions) -> Regions:
        first, second = np.tanh((regions.features - mean) / spread @ mixing + shifts)  # each [regions, width]
        return Regions(first * second, regions.positions)

    return entangled


def _store(name: str, part: CogentSplit, training: CogentSplit, out: Path) -> None:
    if (out / INDEX).exists():
        return
    pictures = _pictures(part)
    if name == "labels":
        made = (labelled(part.scenes.for_question(one)) for one in pictures.values())
    else:
        sample = [training.regions.for_question(one).features for one in _pictures(training).values()]
        entangled = entangler(np.concatenate(sample))
        made = (entangled(part.regions.for_question(one)) for one in pictures.values())
    write_regions(out, zip(pictures, made, strict=True))


def _pictures(part: CogentSplit) -> dict[str, Question]:
    """Map each picture's name to one question about it."""
    return {one.image_filename or str(one.image_index): one for one in part.short}
