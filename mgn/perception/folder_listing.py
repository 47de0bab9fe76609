"""Listing the images to parse in a folder, and counting the results."""

import stat
from dataclasses import dataclass, field
from pathlib import Path

from mgn.io.folders import files_below
from mgn.io.image_names import IMAGE_NAME, image_key
from mgn.io.images import is_drawing
from programs.errors import InputError


@dataclass
class ParsedFolder:
    """The counts and failures from parsing a folder of images."""

    images: int = 0
    objects: int = 0
    resumed: int = 0  # images that an earlier, interrupted run had already parsed
    failures: list[str] = field(default_factory=list)  # the name of each skipped file, and the reason


def listed_images(source: Path, failures: list[str]) -> tuple[Path, list[str]]:
    """Return the base folder and the images' relative paths, adding unusable names to ``failures``."""
    if not stat.S_ISDIR(source.stat().st_mode):
        return source.parent, [source.name]
    names: dict[tuple[Path, str], str] = {}
    for path in sorted(files_below(source)):
        name = path.relative_to(source).as_posix()
        if not IMAGE_NAME.fullmatch(name) or path.name.startswith("."):
            continue
        if path.parent != source and is_drawing(path):
            continue
        if not name.isprintable():
            failures.append(f"{str(source / name)!r}: its name cannot be written as text; rename it")
        elif (first := names.setdefault((path.parent, image_key(name)), name)) != name:
            failures.append(f"{source / name}: questions could not tell it from {first}; rename it")
    if not names:
        raise InputError(f"{source}: holds no images")
    return source, list(names.values())
