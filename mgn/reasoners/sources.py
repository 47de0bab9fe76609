"""The scene that a question is about, from wherever the user has it."""

import os
from pathlib import Path
from typing import TYPE_CHECKING

from executor.scene import Scene
from mgn.formats.output import PathLike
from mgn.formats.scenes import read_scenes
from mgn.formats.spelling import IMAGE_NAME
from programs.errors import InputError
from programs.world import CLEVR, World

if TYPE_CHECKING:
    from mgn.formats.images import ImageSource


def is_image(source: "Scene | ImageSource") -> bool:
    """Whether ``source`` is pixels, or names an image file."""
    if isinstance(source, str | os.PathLike):
        return bool(IMAGE_NAME.fullmatch(Path(source).name))
    return not isinstance(source, Scene)


def load_scene(
    source: "Scene | ImageSource",
    image_index: int | None = None,
    world: World = CLEVR,
    parser: PathLike | None = None,
    device: str = "cpu",
) -> Scene:
    """A scene as it is, the scene ``image_index`` of a scene file, or what ``parser`` sees in an image
    (a path, a PIL image or an array)."""
    if isinstance(source, Scene):
        return source
    if isinstance(source, str | os.PathLike) and not is_image(source):
        return _from_file(source, image_index, world)
    from mgn.reasoners.seeing import Eyes  # scene files need none of what this imports

    return Eyes(parser, device).see(source)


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
