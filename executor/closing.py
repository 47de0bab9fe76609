"""Finding the world that a scene belongs to, and converting the scene to that world's form."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import islice

from executor.scene import Relationships, Scene, SceneError, SceneObject, spatial_relationships
from programs.world import World

_SAMPLE = 100  # how many scenes are inspected to find a collection's world
_NOUN_ATTRIBUTES = ("kind", "type", "category", "class", "shape")


def world_of(scene: Scene, worlds: Sequence[World]) -> World:
    """Return the first world that the scene belongs to, or else the last."""
    return common_world([scene], worlds)


def common_world(scenes: Iterable[Scene], worlds: Sequence[World]) -> World:
    """Return the first world that all of the first hundred scenes belong to, or else the last."""
    sample = list(islice(scenes, _SAMPLE))
    fitting = (world for world in worlds[:-1] if all(belongs_to(scene, world) for scene in sample))
    return next(fitting, worlds[-1])


def belongs_to(scene: Scene, world: World) -> bool:
    """Whether the world admits all that the scene states.

    A closed scene may lack an attribute, which is an error only once that is needed. An open one must
    give each object every attribute that the world requires.
    """
    if scene.relationships and not any(map(world.admits_relation, scene.relationships)):
        return False
    if not scene.is_open:
        return all(world.admits_values(item.attributes.items()) for item in scene.objects)
    if world.required_attributes and not all(_has_just_its_values(item, world) for item in scene.objects):
        return False
    return all(world.admits_relation(edge.label) for edge in scene.edges)


def _has_just_its_values(item: SceneObject, world: World) -> bool:
    values = [(name, item.value_of(name, known) or "") for name, known in world.attributes.items()]
    return len(item.holding) == len(values) and world.admits_values(values)


def closed_scene(scene: Scene, world: World) -> Scene:
    """Describe the scene's objects by the world's required attributes, or else by names and labels.

    A scene that is already in that form is returned unchanged.
    """
    return _with_values(scene, world) if world.required_attributes else _with_names(scene)


def _with_names(scene: Scene) -> Scene:
    objects = tuple(map(_named, scene.objects))
    changed = any(new is not old for new, old in zip(objects, scene.objects, strict=True))
    return replace(scene, objects=objects) if changed else scene


def _named(item: SceneObject) -> SceneObject:
    """Name an object that has only attributes after its kind or shape, or else its last attribute."""
    attributes = item.attributes
    if item.labels or "name" in attributes or not attributes:
        return replace(item, labels=()) if item.labels is None else item
    noun = next((name for name in _NOUN_ATTRIBUTES if name in attributes), list(attributes)[-1])
    return replace(item, attributes={**attributes, "name": attributes[noun].replace("_", " ")}, labels=())


def _with_values(scene: Scene, world: World) -> Scene:
    """Keep each object's likeliest value of each attribute, and only the world's relations."""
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
    return replace(scene, objects=tuple(objects), relationships=_relationships(scene, world), edges=())


def _relationships(scene: Scene, world: World) -> Relationships:
    """Return the stated relationships, or else those of the positions. With neither, they are unknown."""
    indices = range(len(scene.objects))
    stated = {*scene.relationships, *(edge.label for edge in scene.edges)}
    if len(indices) < 2 or not stated.isdisjoint(world.relations):
        return {name: [scene.related(name, index) for index in indices] for name in world.relations}
    positions = [item.position for item in scene.objects if item.position]
    directions = {name: relation.direction for name, relation in world.relations.items()}
    return (
        spatial_relationships(positions, directions, world.margin) if len(positions) == len(indices) else {}
    )
