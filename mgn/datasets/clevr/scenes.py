"""Read scene files, detecting their format and world, and write scenes in CLEVR's format."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any, TextIO

from executor.scene import Scene, SceneObject
from mgn.datasets.annotated_scenes import has_relations, is_scene_graph
from mgn.datasets.clevr.scene_records import SceneReader
from mgn.datasets.detected_scenes import INFO, detected_scenes, holds_detections
from mgn.datasets.gqa.scenes import file_head, gqa_scene, holds_gqa_scenes
from mgn.datasets.nlvr import holds_nlvr, nlvr_scenes
from mgn.datasets.open_scenes import label_fields
from mgn.datasets.scenes import Scenes
from mgn.datasets.world_choice import RecordSample, world_written_for
from mgn.datasets.worlds import Worlds, as_worlds
from mgn.io.decoding import (
    Placed,
    decode_by_id,
    decode_json,
    is_table,
    json_records,
    named_fields,
    open_text,
    tidy,
    without_collection,
)
from mgn.io.encoding import json_line, write_records
from mgn.io.folders import matching_files
from mgn.io.image_names import IMAGE_NAME
from mgn.io.output import PathLike
from programs.errors import InputError
from programs.world import OPEN, World

_IMAGE_DATA = "image_data.json"
_SAMPLE = 20  # the number of records used to detect a file's layout and world
# A list holds triples if one of its first entries starts like a triple. The entries before it may be faulty.
_FLAT_ENTRY = r"(\{[^{}\[]*\}|\[[^{\[\]]*\]|null)\s*,\s*"
_TRIPLE = r'(\[\s*(null\s*,\s*)?"|\{(?![^{}]*"objects"\s*:)[^{\[]*"(subject|object)"\s*:\s*")'
_TRIPLES = re.compile(rf"\s*\[\s*({_FLAT_ENTRY}){{0,{_SAMPLE}}}{_TRIPLE}", re.IGNORECASE)
_NAMED_TRIPLES = re.compile(r'\s*\{\s*"[^"]*"\s*:' + _TRIPLES.pattern, re.IGNORECASE)
_OTHER_LAYOUT = re.compile(
    r'"(objects|nodes|links|edges|scenes|triples|relations|relationships)"\s*:', re.IGNORECASE
)


def read_scenes(path: PathLike, world: Worlds = None) -> Scenes:
    """Read the scenes of a file, or of a folder that has one JSON file per scene.

    If ``world`` lists several worlds, such as a model's ``worlds``, the first that fits is used. By default,
    CLEVR and Super-CLEVR scenes are read in their own worlds, and all others as open-vocabulary scenes.
    """
    reader = _FileReader(as_worlds(world))
    with without_collection():
        scenes = Scenes([scene for file in scene_files(path) for scene in reader.read(file)], str(path))
    if not scenes:
        raise InputError(f"{path}: holds no scenes")
    return scenes


def read_record(record: Mapping[str, Any], world: Worlds = None) -> Scene:
    """Read a scene from one record of a scene file, as `json.load` returns it."""
    placed: list[Any] = [("the scene", json_line(record))]
    return gqa_scene(placed[0][1]) or next(_FileReader(as_worlds(world)).scenes(iter(placed)))


def scene_files(path: PathLike) -> list[Path]:
    if not Path(path).is_dir():
        return [Path(path)]
    return [file for file in matching_files(Path(path), "*.json") if file.name not in (INFO, _IMAGE_DATA)]


class _FileReader:
    """Reads scene files in whichever of several worlds fits the first records that have objects."""

    def __init__(self, worlds: Sequence[World]) -> None:
        self.worlds, self.reader = worlds, SceneReader(worlds[0])
        self.is_chosen = False

    def read(self, path: Path) -> Iterator[Scene]:
        with open_text(path) as text:
            head = file_head(text)
            if holds_detections(head):
                yield from detected_scenes(text, path)
            elif holds_nlvr(head):
                yield from nlvr_scenes(text, path)
            elif holds_gqa_scenes(head):
                yield from self._scenes_by_id(text)
            elif _NAMED_TRIPLES.match(head) and not _OTHER_LAYOUT.search(head):
                from mgn.datasets.graph_files import named_triple_scenes  # which imports networkx

                yield from named_triple_scenes(text)
            elif _holds_graph(head) or is_table(text, path):
                from mgn.datasets.graph_files import graph_scenes  # which imports networkx

                yield from graph_scenes(text, path, head)
            else:
                split, records = json_records(text, path, "scenes")
                if path.with_name(_IMAGE_DATA).is_file():
                    records = _with_sizes(records, path.with_name(_IMAGE_DATA))
                yield from self.scenes(records, split)

    def scenes(self, records: Iterator[Placed], split: str | None = None) -> Iterator[Scene]:
        while some := list(islice(records, _SAMPLE)):
            if not self.is_chosen:
                self._choose_world(some)
            for place, raw in some:
                yield self.reader.record(raw, place, split)

    def _scenes_by_id(self, text: TextIO) -> Iterator[Scene]:
        """Read a mapping from image ids to scenes. If the ids are distinct numbers, they are indices too."""
        records = decode_by_id(text.read(), "images")
        numbered = len({int(key) for key in records if key.isdecimal() and len(key) < 19}) == len(records)
        for key, raw in records.items():
            index, filename = (
                int(key) if numbered else None,
                key if IMAGE_NAME.fullmatch(key) else f"{key}.jpg",
            )
            place = f"image {key[:60]!r}"
            try:
                scene = gqa_scene(raw, index, filename)
            except InputError as error:
                raise InputError(f"{place}: {error}") from None
            yield scene or replace(
                next(self.scenes(iter([(place, raw)]))), image_index=index, image_filename=filename
            )

    def _choose_world(self, some: list[Placed]) -> None:
        records = [tidy(named_fields(raw, place)) for place, raw in some]
        listed = (record["objects"] for record in records if isinstance(record.get("objects"), list))
        objects = [fields for own in listed for fields in own if isinstance(fields, dict)]
        if any(map(is_scene_graph, records)):
            world = next((world for world in self.worlds if not world.required_attributes), OPEN)
        elif objects:
            has_edges = any(record.get("edges") or has_relations(record) for record in records)
            world = world_written_for(RecordSample(objects, has_edges), self.worlds)
        else:
            return
        self.is_chosen = True
        if world is not self.reader.world:
            self.reader = SceneReader(world)


def _with_sizes(records: Iterator[Placed], image_data: Path) -> Iterator[Placed]:
    """Add the image sizes, which Visual Genome keeps in a separate file."""
    with open_text(image_data) as text:
        images = decode_json(text.read(), list[dict[str, Any]])
    sizes = {str(one.get("image_id", one.get("id"))): [one.get("width"), one.get("height")] for one in images}
    for place, raw in records:
        fields = named_fields(raw, place)
        size = sizes.get(str(fields.get("image_id")))
        yield place, {"image_size": size} | fields if size else raw


def _holds_graph(head: str) -> bool:
    """Return whether the text starts like JSON that holds triples, or nodes and links."""
    is_mapping = head.lstrip().startswith("{")
    return bool(_TRIPLES.match(head)) or (is_mapping and '"nodes"' in head and '"objects"' not in head)


def write_scenes(
    path: PathLike,
    scenes: Iterable[Scene] | Mapping[int, Scene],
    info: Mapping[str, object] | None = None,
    inputs: Iterable[PathLike | None] = (),
) -> None:
    """Write scenes in CLEVR's JSON format, or as JSON Lines if ``path`` has that extension.

    ``inputs`` are files that must not be overwritten.
    """
    scenes = scenes.values() if isinstance(scenes, Mapping) else scenes
    write_records(path, "scenes", map(_scene_record, scenes), info, inputs)


def _scene_record(scene: Scene) -> dict[str, object]:
    fields = {
        "split": scene.split,
        "image_index": scene.image_index,
        "image_filename": scene.image_filename,
        "scene_id": scene.id,
        "objects": [_object_record(item) for item in scene.objects],
        "relationships": scene.relationships,
        "directions": scene.directions,
        "parsed": scene.parsed or None,
        "doubt": scene.doubt,
        "image_size": scene.image_size,
        "edges": [edge._asdict() for edge in scene.edges] or None,
    }
    return {name: value for name, value in fields.items() if value is not None}


def _object_record(item: SceneObject) -> dict[str, object]:
    pixel = item.pixel_coords
    fields = {
        "3d_coords": item.position,
        # The release has whole pixels, and tools index images with them.
        "pixel_coords": pixel and [int(x) if float(x).is_integer() else x for x in pixel],
        "rotation": item.rotation,
        "box": item.box,
        "confidence": item.confidence,
    }
    geometry = {name: at for name, at in fields.items() if at is not None and name not in item.attributes}
    named = {} if item.id is None else {"object_id": item.id}
    return {**named, **item.attributes, **label_fields(item.labels), **geometry}
