"""The scene that a question is about, from wherever the user has it."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from executor.scene import Scene
from mgn.datasets.clevr.scenes import as_scene, read_scenes
from mgn.io.encoding import LINES_SUFFIXES, format_suffix
from mgn.io.image_names import IMAGE_NAME
from mgn.io.output import PathLike
from mgn.nn.default_device import DEFAULT_DEVICE
from mgn.perception.example import Example
from programs.clevr import CLEVR
from programs.errors import InputError
from programs.world import World

if TYPE_CHECKING:
    from mgn.io.images import ImageSource
    from mgn.perception.scene_parser import ParserLike


def is_image(source: "Scene | ImageSource") -> bool:
    """Whether ``source`` is pixels or an image file: by its ending or, failing that, its content."""
    if not isinstance(source, str | os.PathLike):
        return not isinstance(source, Scene | Mapping)
    if IMAGE_NAME.fullmatch(Path(source).name):
        return True
    if format_suffix(source) in (".json", *LINES_SUFFIXES) or not Path(source).is_file():
        return False
    from mgn.io.images import holds_image  # scene files need none of what this imports

    return holds_image(source)


def load_scene(
    source: "Scene | ImageSource",
    image_index: int | None = None,
    world: World = CLEVR,
    parser: "ParserLike" = None,
    device: str = DEFAULT_DEVICE,
) -> Scene:
    """A scene as it is or from a dict, the scene ``image_index`` of a scene file, or what ``parser`` sees
    in an image (a path, a PIL image or an array)."""
    if isinstance(source, Scene | Mapping):
        return as_scene(source, world)
    if isinstance(source, str | os.PathLike) and not is_image(source):
        return _from_file(source, image_index, world)
    from mgn.perception.scene_parser import open_parser

    return open_parser(parser, device, world).see(source)


def with_scenes_read(examples: Sequence[Example], world: World) -> list[Example]:
    """Callers may give an example's scene as a dict."""
    return [
        replace(example, scene=as_scene(example.scene, world))
        if isinstance(example.scene, Mapping)
        else example
        for example in examples
    ]


def _from_file(path: PathLike, image_index: int | None, world: World) -> Scene:
    scenes = read_scenes(path, world)
    if image_index is None and len(scenes) == 1:
        return next(iter(scenes.values()))
    held = f"from {min(scenes)} to {max(scenes)}"
    if image_index is None:
        raise InputError(f"{path}: holds {len(scenes)} scenes; choose one with --image-index, {held}")
    if image_index not in scenes:
        raise InputError(f"{path}: has no scene with the image index {image_index}; its indices run {held}")
    return scenes[image_index]
