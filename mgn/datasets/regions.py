"""What DEAL sees of a picture."""

from dataclasses import dataclass

import numpy as np

from executor.closing import closed_scene
from executor.scene import Scene, SceneError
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
