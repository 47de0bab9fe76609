"""Parsing a folder of images into a scene file, in constant memory and resumably."""

import math
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import count, tee
from pathlib import Path

import msgspec
from tqdm import tqdm

from executor.scene import Scene
from mgn.datasets.clevr.scenes import write_scenes
from mgn.io.encoding import refuse_table
from mgn.io.image_names import IMAGE_NAME, split_and_index
from mgn.io.images import ImageError, read_image
from mgn.io.journal import open_journal
from mgn.io.output import PathLike
from mgn.io.stamps import file_stamp
from mgn.perception.any_picture import AnyPictureParser
from mgn.perception.folder_listing import ParsedFolder, listed_images
from mgn.perception.image_parser import PHOTO_PARSER, SceneParser
from mgn.perception.scene_parser import ParserLike, open_parser
from programs.errors import InputError

_SAMPLE = 7


class _Entry(msgspec.Struct):
    """A line of the journal: one image's scene, or the reason why it could not be read."""

    scene: Scene | None
    failure: str | None


def parse_images(
    source: PathLike,
    out: PathLike,
    parser: ParserLike = None,
    each: Callable[[Path, Scene], None] | None = None,
    progress: bool = False,
) -> ParsedFolder:
    """Parse one image, or a folder of images recursively, and write the scenes to ``out``.

    Drawings that mgn made in subfolders are skipped. ``each`` is called with every path and its scene. Scenes
    accumulate in ``<out>.partial``, so repeating an interrupted call resumes it.

    ``parser`` is a `SceneParser`, a model folder or a shipped parser's name. The default is the parser that
    suits most of the pictures. A `PhotoParser` writes scene graphs in GQA's format.
    """
    parser, result = open_parser(parser, world=None), ParsedFolder()
    folder, names = listed_images(Path(source), result.failures)
    if isinstance(parser, AnyPictureParser):
        parser = _one_for_all(parser, [folder / name for name in names])
    if parser.kind == PHOTO_PARSER:
        from mgn.perception.photographs.graph_file import write_graphs

        return write_graphs(parser, folder, names, out, each, progress, result)
    if IMAGE_NAME.fullmatch(Path(out).name) or Path(out).is_dir():
        raise InputError(f"{out}: the scenes go into a file such as scenes.json")
    refuse_table(out)
    stamp = parser.stamp

    def parse(paths: Iterator[Path]) -> Iterator[_Entry]:
        ahead, behind = tee(paths)
        for scene, path in zip(parser.see_all(ahead), behind, strict=True):
            bar.update()
            yield _Entry(scene, parser.failures.get(path))

    def scenes(entries: Iterator[_Entry]) -> Iterator[Scene]:
        for name, index, entry in zip(names, _indices(names), entries, strict=True):
            if entry.scene is None:
                result.failures.append(str(entry.failure))
                continue
            scene = replace(entry.scene, image_index=index, image_filename=name)
            result.images, result.objects = result.images + 1, result.objects + len(scene.objects)
            if each:
                each(folder / name, scene)
            yield scene

    with open_journal(out, _Entry, [source]) as journal:
        bar = tqdm(total=len(names), unit="image", leave=False, disable=not progress or None)
        paths = (folder / name for name in names)
        result.resumed = journal.complete(
            paths, lambda path: f"{stamp} {path!r} {file_stamp(path)}", parse, bar
        )
        if any(entry.scene for entry in journal.results()):
            write_scenes(out, scenes(journal.results()), {"parser": Path(parser.name).name})
            return result
        cause = next(journal.results()).failure
    raise InputError(f"{cause}{'; nor could any other image be read' if names[1:] else ''}")


def _one_for_all(parser: AnyPictureParser, paths: list[Path]) -> SceneParser:
    """Choose one parser from an evenly spaced sample of the pictures, as a file holds one kind of scene."""
    pictures = []
    for path in paths[:: math.ceil(len(paths) / _SAMPLE)]:
        with suppress(ImageError):  # the failure is reported when the file is parsed
            pictures.append(read_image(path, parser.clear))
    photographs = parser.renders(pictures).count(None)
    return parser.photographs if 2 * photographs > len(pictures) else SceneParser(None, parser.device)


def _indices(names: list[str]) -> Iterator[int]:
    """Yield the index in each CLEVR-style file name. Other names and repeated indices get new indices."""
    given = [split_and_index(name)[1] for name in names]
    unused = {index for index in given if index is not None}
    free = count(max(unused, default=-1) + 1)
    for index in given:
        yield index if index is not None and index in unused else next(free)
        unused.discard(index)
