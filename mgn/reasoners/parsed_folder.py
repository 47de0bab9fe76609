"""Parsing a folder of images into a scene file, in flat memory, and going on after a stop."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from itertools import count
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
    journal = Path(f"{out}.partial")
    journal.parent.mkdir(parents=True, exist_ok=True)

    def scenes() -> Iterator[Scene]:
        with journal.open("rb") as lines:
            for name, index, line in zip(names, _indices(names), lines, strict=True):
                entry = msgspec.json.decode(line, type=_Entry)
                if entry.scene is None:
                    result.failures.append(str(entry.failure))
                    continue
                scene = replace(entry.scene, image_index=index)
                result.images, result.objects = result.images + 1, result.objects + len(scene.objects)
                if each:
                    each(folder / name, scene)
                yield scene
        if not result.images:
            journal.unlink()
            raise InputError(
                result.failures[0] + ("; nor could any other image be read" if names[1:] else "")
            )

    with _alone(out):
        result.resumed = _keep_valid(journal, (parser + _stamp(folder / name) for name in names))
        rest = names[result.resumed :]
        found = zip(rest, eyes.see_all(folder / name for name in rest), strict=True)
        bar = tqdm(found, "images", len(names), False, initial=result.resumed, disable=not progress or None)
        with journal.open("ab") as file:
            for name, scene in bar:
                entry = _Entry(parser + _stamp(folder / name), scene, eyes.failures.get(folder / name))
                file.write(msgspec.json.encode(entry) + b"\n")
        write_scenes(out, scenes(), {"parser": Path(eyes.name).name}, [source])
        journal.unlink()
    return result


@contextmanager
def _alone(out: PathLike) -> Iterator[None]:
    lock = FileLock(f"{out}.lock")
    try:
        lock.acquire(timeout=0)
    except Timeout:
        raise InputError(f"{out}: another run is writing it; wait for that, or name another file") from None
    try:
        yield
    finally:
        with suppress(OSError):  # Windows deletes it on release, and not before
            Path(lock.lock_file).unlink()
        lock.release()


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


def _indices(names: list[str]) -> Iterator[int]:
    """The index in each name such as CLEVR's. Other names, and a second split's, get the next free ones."""
    given = [split_and_index(name)[1] for name in names]
    unused = {index for index in given if index is not None}
    free = count(max(unused, default=-1) + 1)
    for index in given:
        yield index if index is not None and index in unused else next(free)
        unused.discard(index)


def _stamp(path: Path) -> str:
    """Changes when the file does."""
    status = path.stat() if path.exists() else path.lstat()
    return f"{path.name} {status.st_size} {status.st_mtime_ns} "


def _keep_valid(journal: Path, stamps: Iterator[str]) -> int:
    """Cut the journal at the first line that is broken or has another stamp. Returns how many remain."""
    kept = length = 0
    with journal.open("a+b") as file:
        file.seek(0)
        for stamp, line in zip(stamps, file, strict=False):
            try:
                if not line.endswith(b"\n") or msgspec.json.decode(line, type=_Entry).stamp != stamp:
                    break
            except ValueError:
                break
            kept, length = kept + 1, length + len(line)
        file.truncate(length)
    return kept
