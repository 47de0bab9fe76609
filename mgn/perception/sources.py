"""Loading a scene from any supported source: a Python object, a scene file or an image."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, TypeGuard, cast

from executor.scene import Scene
from mgn.datasets.clevr.scenes import read_scenes
from mgn.datasets.given_scenes import SceneLike, as_scene, as_scenes, is_collection, is_scene
from mgn.datasets.worlds import Worlds
from mgn.io.encoding import LINES_SUFFIXES, format_suffix
from mgn.io.image_names import IMAGE_NAME
from mgn.nn.default_device import DEFAULT_DEVICE
from mgn.perception.example import Example

if TYPE_CHECKING:
    from mgn.io.images import ImageSource
    from mgn.perception.scene_parser import ParserLike


def is_image(source: object) -> "TypeGuard[ImageSource]":
    """Return whether ``source`` is pixels or an image file, judging a file by suffix and then content."""
    if not isinstance(source, str | os.PathLike):
        return not is_scene(source)
    if IMAGE_NAME.fullmatch(Path(source).name):
        return True
    if format_suffix(source) in (".json", *LINES_SUFFIXES) or not Path(source).is_file():
        return False
    from mgn.io.images import holds_image  # imported late, as scene files do not need its imports

    return holds_image(source)


def load_scene(
    source: "SceneLike | ImageSource",
    image_index: int | str | None = None,
    world: Worlds = None,
    parser: "ParserLike" = None,
    device: str = DEFAULT_DEVICE,
) -> Scene:
    """Load one scene from a Python object, a scene file or an image.

    ``source`` is a `Scene`, a dict, a networkx graph or triples; a scene file, list or mapping, from which
    ``image_index`` selects by index or name; or an image (a path, a PIL image or an array), which ``parser``
    parses. If ``world`` lists several worlds, the first that fits the source is used.
    """
    if image_index is not None and is_collection(source):
        return as_scenes(cast(SceneLike, source), world).choose(image_index)
    if is_scene(source):
        return as_scene(cast(SceneLike, source), world)
    if isinstance(source, str | os.PathLike) and not is_image(source):
        return read_scenes(source, world).choose(image_index)
    from mgn.perception.scene_parser import open_parser

    return open_parser(parser, device, world).see(cast("ImageSource", source))


def with_scenes_read(examples: Sequence[Example], world: Worlds) -> list[Example]:
    """Convert the examples' scenes from any accepted form to `Scene`. A shared scene is converted once."""
    given = {id(one.scene): one.scene for one in examples if not isinstance(one.scene, Scene | None)}
    read = {key: as_scene(scene, world) for key, scene in given.items()}
    return [replace(one, scene=read[id(one.scene)]) if id(one.scene) in read else one for one in examples]
