"""An open scene as the closed one that a model of a closed world reads."""

from dataclasses import replace

from executor.scene import Scene, SceneError
from programs.world import World


def closed_scene(scene: Scene, world: World) -> Scene:
    """Each object with its likeliest value of each attribute, and the world's relations alone."""
    if not scene.is_open:
        return scene
    objects = []
    for index, item in enumerate(scene.objects):
        attributes = {}
        for attribute, values in world.attributes.items():
            if (value := item.value_of(attribute, values)) is None:
                raise SceneError(
                    f"the model needs each object's {attribute}; {scene.describe(index)} has none"
                )
            attributes[attribute] = value
        objects.append(replace(item, attributes=attributes, labels=None))
    indices = range(len(objects))
    relationships = {name: [scene.related(name, index) for index in indices] for name in world.relations}
    return replace(scene, objects=tuple(objects), relationships=relationships, edges=())
