"""Convert the Python values that callers may pass as scenes to `Scene` and `Scenes`."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from numbers import Integral
from typing import TYPE_CHECKING, Any, TypeAlias, cast

from executor.scene import Scene
from mgn.datasets.clevr.scenes import read_record, read_scenes
from mgn.datasets.graph_scenes import is_graph, scene_from_graph
from mgn.datasets.scenes import Scenes
from mgn.datasets.worlds import Worlds
from mgn.io.decoding import field_name
from mgn.io.output import PathLike
from programs.errors import InputError

if TYPE_CHECKING:
    from mgn.datasets.graph_scenes import GraphLike

SceneLike: TypeAlias = "Scene | Mapping[str, Any] | GraphLike"
ScenesLike: TypeAlias = "Scenes | Mapping[Any, SceneLike] | Sequence[SceneLike] | SceneLike | PathLike"

_SCENE_FIELDS = {"objects", "relationships"}


def is_scene(source: object) -> bool:
    """Return whether ``source`` has a type that `as_scene` accepts, unlike a file name or an image."""
    return isinstance(source, Scene | Mapping) or is_graph(source)


def as_scene(scene: SceneLike, world: Worlds = None) -> Scene:
    """Convert a networkx graph, triples or one record of a scene file to a `Scene`, unless it is one."""
    if isinstance(scene, Scene):
        return scene
    if isinstance(scene, Mapping):
        return read_record(scene, world)
    if is_graph(scene):
        return scene_from_graph(scene)
    raise InputError(
        f"a scene is a Scene, a dict, a networkx graph or a list of triples, not a {type(scene).__name__}; "
        "see mgn.load_scene"
    )


def as_scenes(scenes: ScenesLike, world: Worlds = None) -> Scenes:
    """Convert a file, a mapping, a list or a single scene to `Scenes`.

    A mapping's keys are image indices or names. In a list, positions stand in for missing indices. A single
    scene is the one that all questions are about.
    """
    if isinstance(scenes, Scenes):
        return scenes
    if isinstance(scenes, str | os.PathLike):
        return read_scenes(scenes, world)
    if not is_collection(scenes):
        return Scenes([as_scene(cast(SceneLike, scenes), world)])
    by_key = scenes_by_key(scenes, world)
    if isinstance(scenes, Mapping):
        return Scenes(_keyed(key, scene) for key, scene in by_key.items())
    return Scenes(by_key.values(), by_position=True)


def is_collection(source: object) -> bool:
    """Return whether ``source`` is a mapping or a list of scenes, and not one scene's record or triples."""
    if isinstance(source, Mapping):
        fields = (field_name(key) for key in source if isinstance(key, str))
        return isinstance(source, Scenes) or _SCENE_FIELDS.isdisjoint(fields)
    return isinstance(source, list | tuple) and not _holds_triples(source)


def scenes_by_key(collection: Any, world: Worlds = None) -> dict[Any, Scene]:
    """Convert each scene of a mapping or a list, and keep it under its key or position."""
    scenes = {}
    for key, given in collection.items() if isinstance(collection, Mapping) else enumerate(collection):
        try:
            scenes[key] = as_scene(given, world)
        except InputError as error:
            raise InputError(f"scene {key!r}: {error}") from None
    return scenes


def _holds_triples(items: Sequence[Any]) -> bool:
    first = items[0] if items else None
    return isinstance(first, list | tuple) and any(isinstance(word, str) for word in first)


def _keyed(key: Any, scene: Scene) -> Scene:
    if isinstance(key, Integral):
        return replace(scene, image_index=int(key))
    return replace(scene, image_index=None, image_filename=str(key))
