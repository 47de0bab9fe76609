"""Which world a scene belongs to, and the scene as that world describes it."""

from dataclasses import replace

from executor.scene import Relationships, Scene, SceneError, spatial_relationships
from programs.world import World


def belongs_to(scene: Scene, world: World) -> bool:
    """Whether the world lists all that the scene states: each object's values, and each edge."""
    listed = set(world.values)
    for item in scene.objects:
        values = {(name, item.value_of(name, known)) for name, known in world.attributes.items()}
        if not values <= listed or len(item.holding) != len(values):
            return False
    return all(edge.label in world.relations for edge in scene.edges)


def closed_scene(scene: Scene, world: World) -> Scene:
    """Each object with its likeliest value of each attribute, and the world's relations alone."""
    if world.open or not scene.is_open:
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
    return replace(scene, objects=tuple(objects), relationships=_relationships(scene, world), edges=())


def _relationships(scene: Scene, world: World) -> Relationships:
    """As stated. Where none is, they follow from the positions, or else are unknown rather than false."""
    indices = range(len(scene.objects))
    stated = {*scene.relationships, *(edge.label for edge in scene.edges)}
    if len(indices) < 2 or not stated.isdisjoint(world.relations):
        return {name: [scene.related(name, index) for index in indices] for name in world.relations}
    positions = [item.position for item in scene.objects if item.position]
    directions = {name: relation.direction for name, relation in world.relations.items()}
    return (
        spatial_relationships(positions, directions, world.margin) if len(positions) == len(indices) else {}
    )
