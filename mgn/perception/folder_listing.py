"""The images of a folder that are to be parsed, and the tally of what came of them."""

import stat
from dataclasses import dataclass, field
from pathlib import Path

from mgn.io.folders import files_below
from mgn.io.image_names import IMAGE_NAME, image_key
from mgn.io.images import is_drawing
from programs.errors import InputError


@dataclass
class ParsedFolder:
    images: int = 0
    objects: int = 0
    resumed: int = 0  # images that an earlier, stopped run had done
    failures: list[str] = field(default_factory=list)  # for each file that was left out, its name and why


def listed_images(source: Path, failures: list[str]) -> tuple[Path, list[str]]:
    """The folder, and the images to parse, by their paths from it."""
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
