"""Writing photographs' scene graphs in GQA's format, so that users can correct them and ask about them."""

from collections.abc import Callable
from pathlib import Path

import msgspec
from tqdm import tqdm

from executor.scene import Scene
from mgn.io.encoding import format_suffix, open_output
from mgn.io.output import PathLike
from mgn.perception.folder_listing import ParsedFolder
from mgn.perception.image_parser import SceneParser
from mgn.perception.photographs.scenes import PhotoScene
from programs.errors import InputError


def write_graphs(
    parser: SceneParser,
    folder: Path,
    names: list[str],
    out: PathLike,
    each: Callable[[Path, Scene], None] | None,
    progress: bool,
    result: ParsedFolder,
) -> ParsedFolder:
    """Write each image's graph, keyed by its file name without the suffix.

    An interrupted run is cheap to repeat, because the detector's outputs are cached.
    """
    if format_suffix(out) != ".json":
        raise InputError(f"{out}: the graphs go into a file such as graphs.json")
    paths = [folder / name for name in names]
    with open_output(out, paths) as file:
        seen = tqdm(
            parser.see_all(paths), total=len(paths), unit="image", leave=False, disable=not progress or None
        )
        for name, scene in zip(names, seen, strict=True):
            if not isinstance(scene, PhotoScene):
                result.failures.append(parser.failures[folder / name])
                continue
            entry = msgspec.json.encode({Path(name).with_suffix("").as_posix(): _record(scene)})
            file.write((b"," if result.images else b"{") + msgspec.json.format(entry, indent=1)[1:-2])
            result.images, result.objects = result.images + 1, result.objects + scene.distinct
            if each:
                each(folder / name, Scene(scene.objects[: scene.distinct], image_filename=name))
        if not result.images:
            raise InputError(result.failures[0])
        file.write(b"\n}\n")
    return result


def _record(scene: PhotoScene) -> dict[str, object]:
    edges = [
        (i, side, j)
        for side, lists in scene.relationships.items()
        for j, own in enumerate(lists)
        for i in own
    ]
    edges = [*(edge[:3] for edge in scene.edges), *edges]
    objects = {}
    for index, item in enumerate(scene.objects[: scene.distinct]):
        left, top, right, bottom = map(int, item.box or ())
        objects[str(index)] = {
            "name": item.attributes["name"],
            "x": left,
            "y": top,
            "w": right - left,
            "h": bottom - top,
            "attributes": [label.value for label in item.labels or () if not label.attribute],
            "relations": [{"name": word, "object": str(other)} for own, word, other in edges if own == index],
        }
    assert scene.sighting is not None
    width, height = scene.sighting.size
    return {"width": width, "height": height, "objects": objects}
