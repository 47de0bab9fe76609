"""What DEAL sees of a picture."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from executor.closing import closed_scene
from executor.scene import LIKELY, Scene, SceneError
from programs.world import World


@dataclass(frozen=True, slots=True, eq=False)
class Regions:
    """A picture's regions, the most important first.

    Args:
        features: [regions, width].
        positions: [regions, 4]: left, top, right and bottom, as shares of the picture's width and height.
            Regions made from a scene have instead one column for each relation of its world.
    """

    features: np.ndarray
    positions: np.ndarray

    def __len__(self) -> int:
        return len(self.features)


def scene_regions(scene: Scene, world: World, partial: bool = False) -> Regions:
    """A region for each object. Its features flag its attribute values. Its position is
    the number of objects left of it, right of it, and so on: that needs no coordinates.

    Args:
        partial: let an object lack some of the world's attributes.
    """
    scene, values = closed_scene(scene, world), world.values
    features = np.zeros((len(scene.objects), len(values)), np.float32)
    for index, item in enumerate(scene.objects):
        features[index] = [item.attributes.get(name) == value for name, value in values]
        if features[index].sum() < len(item.attributes if partial else world.attributes):
            raise SceneError(
                f"{scene.describe(index)} lacks a known value for one of {', '.join(world.attributes)}"
            )
    positions = np.zeros((len(scene.objects), max(1, len(world.relations))), np.float32)
    for column, relation in enumerate(world.relations):
        if relation not in scene.relationships:
            raise SceneError(f"the scene lacks the relation {relation!r}")
        positions[:, column] = [len(others) for others in scene.relationships[relation]]
    return Regions(features, positions)


def object_facts(scene: Scene) -> list[set[str]]:
    """For each object of an open scene: its labels, and the relations of which it is either end."""
    facts = [{label.value for label in item.holding} for item in scene.objects]
    for edge in scene.edges:
        if edge.probability > LIKELY:
            facts[edge.subject].add(f"{edge.label} >")
            facts[edge.reference].add(f"> {edge.label}")
    return facts


def graph_regions(scene: Scene, columns: Mapping[str, int]) -> Regions:
    """A region for each object of an open scene. Its features flag those `object_facts` that have a column.
    Its position is its box, as a share of what all boxes span, or zeros if it has none."""
    features = np.zeros((len(scene.objects), len(columns)), bool)
    for row, facts in zip(features, object_facts(scene), strict=True):
        row[[columns[fact] for fact in facts if fact in columns]] = True
    boxes = np.array([item.box or (0, 0, 0, 0) for item in scene.objects], np.float32).reshape(-1, 4)
    return Regions(features, boxes / np.tile(boxes[:, 2:].max(0, initial=1), 2))
