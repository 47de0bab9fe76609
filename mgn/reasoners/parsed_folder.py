"""Parsing a folder of images into a scene file, in flat memory, and going on after a stop."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

import msgspec
from filelock import FileLock, Timeout
from tqdm import tqdm

from executor.scene import Scene
from mgn.formats.model_folder import WEIGHTS, find_model
from mgn.formats.output import PathLike
from mgn.formats.scenes import write_scenes
from mgn.formats.spelling import IMAGE_NAME, image_key, split_and_index
from mgn.reasoners.seeing import Eyes
from programs.errors import InputError


@dataclass
class ParsedFolder:
    images: int = 0
    objects: int = 0
    resumed: int = 0  # images that an earlier, stopped run had done
    failures: list[str] = field(default_factory=list)  # for each file that was left out, its name and why


class _Entry(msgspec.Struct):
    """A line of the journal."""

    stamp: str
    scene: Scene | None
    failure: str | None


def parse_images(
    source: PathLike,
    out: PathLike,
    eyes: Eyes | None = None,
    each: Callable[[Path, Scene], None] | None = None,
    progress: bool = False,
) -> ParsedFolder:
    """Write to ``out`` the scenes of one image, or of those in a folder, and call ``each`` with every one.

    Until all are parsed, scenes gather in ``<out>.partial``, from which the same call goes on.
    """
    eyes, result = eyes or Eyes(), ParsedFolder()
    folder, names = _listed(Path(source), result.failures)
    if IMAGE_NAME.fullmatch(Path(out).name) or Path(out).is_dir():
        raise InputError(f"{out}: the scenes go into a file such as scenes.json")
    parser = _stamp(find_model(eyes.name) / WEIGHTS)
    indices = {split_and_index(name)[1] for name in names} - {None}
    journal = Path(f"{out}.partial")
    journal.parent.mkdir(parents=True, exist_ok=True)

    def scenes() -> Iterator[Scene]:
        with journal.open("rb") as lines:
            for position, (name, line) in enumerate(zip(names, lines, strict=True)):
                entry = msgspec.json.decode(line, type=_Entry)
                if entry.scene is None:
                    result.failures.append(str(entry.failure))
                    continue
                # Names such as CLEVR's give the index, unless some do not, or two splits are mixed.
                scene = (
                    entry.scene if len(indices) == len(names) else replace(entry.scene, image_index=position)
                )
                result.images, result.objects = result.images + 1, result.objects + len(scene.objects)
                if each:
                    each(folder / name, scene)
                yield scene
        if not result.images:
            journal.unlink()
            raise InputError(
                result.failures[0] + ("; nor could any other image be read" if names[1:] else "")
            )

    lock = FileLock(f"{journal}.lock", timeout=0)
    try:
        with lock:
            result.resumed = _keep_valid(journal, (parser + _stamp(folder / name) for name in names))
            rest = names[result.resumed :]
            found = zip(rest, eyes.see_all(folder / name for name in rest), strict=True)
            with journal.open("ab", buffering=0) as file:
                bar = tqdm(
                    found, "images", len(names), False, initial=result.resumed, disable=not progress or None
                )
                for name, scene in bar:
                    entry = _Entry(parser + _stamp(folder / name), scene, eyes.failures.get(folder / name))
                    file.write(msgspec.json.encode(entry) + b"\n")
            write_scenes(out, scenes(), {"parser": Path(eyes.name).name}, [source])
            journal.unlink()
    except Timeout:
        raise InputError(f"{out}: another run is writing it; wait for that, or name another file") from None
    return result


def _listed(source: Path, failures: list[str]) -> tuple[Path, list[str]]:
    """The folder, and the names of the images to parse in it."""
    if source.is_file():
        return source.parent, [source.name]
    names: dict[str, str] = {}
    for name in sorted(path.name for path in source.iterdir()):
        if not IMAGE_NAME.fullmatch(name) or name.startswith("."):
            continue
        if not name.isprintable():
            failures.append(f"{str(source / name)!r}: its name cannot be written as text; rename it")
        elif (first := names.setdefault(image_key(name), name)) != name:
            failures.append(f"{source / name}: questions could not tell it from {first}; rename it")
    if not names:
        raise InputError(f"{source}: holds no images (the folders in it are not searched)")
    return source, list(names.values())


def _stamp(path: Path) -> str:
    """Changes when the file does."""
    status = path.stat() if path.exists() else path.lstat()
    return f"{path.name} {status.st_size} {status.st_mtime_ns} "


def _keep_valid(journal: Path, stamps: Iterator[str]) -> int:
    """Cut the journal at the first line that is broken or has another stamp. Returns how many remain."""
    count = length = 0
    with journal.open("a+b") as file:
        file.seek(0)
        for stamp, line in zip(stamps, file, strict=False):
            try:
                if not line.endswith(b"\n") or msgspec.json.decode(line, type=_Entry).stamp != stamp:
                    break
            except ValueError:
                break
            count, length = count + 1, length + len(line)
        file.truncate(length)
    return count
