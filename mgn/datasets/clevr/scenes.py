"""Scene files in CLEVR's layout."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

import msgspec

from executor.scene import Scene, SceneObject, check_size, spatial_relationships
from mgn.datasets.gqa.scenes import gqa_scene, gqa_scenes, holds_gqa_scenes
from mgn.datasets.open_scenes import label_fields, read_edges, read_labels
from mgn.datasets.scenes import Scenes
from mgn.datasets.spelling import Spelling, plain_word
from mgn.datasets.world_choice import Sample, world_written_for
from mgn.datasets.worlds import Worlds, as_worlds
from mgn.io.decoding import Placed, Schema, json_records, open_text, tidy, without_collection
from mgn.io.encoding import json_line, write_records
from mgn.io.folders import matching_files
from mgn.io.image_names import named_image, split_and_index
from mgn.io.output import PathLike
from programs.clevr import CLEVR
from programs.errors import InputError
from programs.geometry import Vector
from programs.world import World


class _Record(msgspec.Struct, forbid_unknown_fields=True, gc=False):
    objects: list[dict[str, Any]] | None = None
    relationships: dict[str, tuple[tuple[int, ...], ...]] | None = None
    directions: dict[str, Vector] | None = None
    image_index: int | None = None
    image_filename: str | None = None
    split: str | None = None
    parsed: bool = False
    doubt: str | None = None
    image_size: tuple[float, float] | None = None
    edges: Any = None  # read only in an open world


class _Geometry(msgspec.Struct, gc=False):
    coords: Vector | None = msgspec.field(default=None, name="3d_coords")
    position: Vector | None = None  # NS-VQA's: along right, along front, up
    pixel_coords: Vector | None = None
    rotation: float | None = None
    box: tuple[float, float, float, float] | None = None
    confidence: float | None = None


_GEOMETRY = {"3d_coords", "pixel_coords", "rotation", "box", "confidence"}
_SCHEMA = Schema(_Record)
_SAMPLE = 20  # records that show which world a file is of
_OTHER_WORLDS = " (for other scenes, give the world: super-clevr, open, or a file)"


def read_scenes(path: PathLike, world: Worlds = None) -> Scenes:
    """The scenes of a file, or of a folder that has one JSON file for each.

    Of several worlds, such as a model's ``worlds``, the first that fits is taken. By default CLEVR's and
    Super-CLEVR's scenes are read as such, and all others as open scenes.
    """
    reader = _FileReader(as_worlds(world))
    with without_collection():
        scenes = Scenes([scene for file in scene_files(path) for scene in reader.read(file)], str(path))
    if not scenes:
        raise InputError(f"{path}: holds no scenes")
    return scenes


def read_record(record: Mapping[str, Any], world: Worlds = None) -> Scene:
    """The scene of one record of a scene file, as `json.load` gives it."""
    if isinstance(record.get("objects"), Mapping):
        return gqa_scene(json_line(record))
    placed: list[Any] = [("the scene", json_line(record))]
    return next(_FileReader(as_worlds(world)).scenes(iter(placed)))


def scene_files(path: PathLike) -> list[Path]:
    return matching_files(Path(path), "*.json") if Path(path).is_dir() else [Path(path)]


class _FileReader:
    """Reads files in one of several worlds: that which the first records with objects were written for."""

    def __init__(self, worlds: Sequence[World]) -> None:
        self.worlds, self.reader = worlds, _Reader(worlds[0])

    def read(self, path: Path) -> Iterator[Scene]:
        with open_text(path) as text:
            if holds_gqa_scenes(text):
                yield from gqa_scenes(text)
                return
            split, records = json_records(text, path, "scenes")
            yield from self.scenes(records, split)

    def scenes(self, records: Iterator[Placed], split: str | None = None) -> Iterator[Scene]:
        while some := list(islice(records, _SAMPLE)):
            if len(self.worlds) > 1:
                self._choose_world(some)
            for place, raw in some:
                yield self.reader.record(raw, place, split)

    def _choose_world(self, some: list[Placed]) -> None:
        records = [_SCHEMA.decode(raw, place) for place, raw in some]
        if objects := [fields for record in records for fields in record.objects or ()]:
            world = world_written_for(Sample(objects, any(record.edges for record in records)), self.worlds)
            self.worlds = [world]
            if world is not self.reader.world:
                self.reader = _Reader(world)


class _Reader:
    """Makes scenes of records. Equal attributes and directions are shared, which halves the memory."""

    def __init__(self, world: World) -> None:
        self.world, self.required = world, world.required_attributes
        self.spelling = Spelling(world)
        self.attributes: dict[tuple[str, ...], dict[str, str]] = {}
        self.directions = {name: relation.direction for name, relation in world.relations.items()}
        self.last_directions = self.directions
        # An attribute may be called "position".
        self.names_may_clash = not world.attributes.keys().isdisjoint(_Geometry.__struct_fields__)
        self.clevr_axes = self.directions == {name: r.direction for name, r in CLEVR.relations.items()}

    def record(self, raw: Any, place: str, file_split: str | None = None) -> Scene:
        record, others = _SCHEMA.decode_all(raw, place)
        record.image_filename = record.image_filename or named_image(others)
        try:
            return self.scene(record, file_split)
        except InputError as error:
            raise InputError(f"{place}: {error}") from None

    def scene(self, record: _Record, file_split: str | None) -> Scene:
        if record.objects is None:
            raise InputError("has no 'objects', so it is no scene")
        check_size(len(record.objects))
        objects = []
        for number, fields in enumerate(record.objects):
            try:
                objects.append(self.object(fields))
            except (InputError, msgspec.ValidationError) as error:
                raise InputError(f"object {number}: {error}") from None

        filename, index = record.image_filename, record.image_index
        named_split, named_index = split_and_index(filename)
        split = record.split or named_split or file_split
        from_nsvqa = (
            self.clevr_axes
            and not (record.split or record.relationships or record.directions)
            and (named_split == "val" or bool(objects))
            and all(isinstance(fields.get("position"), list) for fields in record.objects)
        )
        if from_nsvqa and named_split == "val":  # which it calls every image
            filename = split = None
        parsed = record.parsed or from_nsvqa

        given = self.known(record.directions)
        if (directions := self.directions | given) != self.last_directions:
            self.last_directions = directions
        relationships = self.known(record.relationships)
        for name, lists in (record.relationships or {}).items():
            if name not in relationships and self.world.admits_relation(plain_word(name)):
                relationships[plain_word(name)] = lists
        positions = [item.position for item in objects if item.position is not None]
        if len(positions) == len(objects) and not relationships.keys() >= directions.keys():
            margin = 0.0 if parsed else self.world.margin
            relationships = spatial_relationships(positions, directions, margin) | relationships
        index = named_index if index is None else index
        edges = () if self.required else read_edges(record.edges)
        return Scene(
            tuple(objects),
            relationships,
            index,
            filename,
            split,
            self.last_directions,
            parsed,
            edges,
            record.doubt,
            record.image_size,
        )

    def known(self, by_relation: dict[str, Any] | None) -> dict[str, Any]:
        """The entries for the world's relations, in its order."""
        entries = {name.lower(): entry for name, entry in (by_relation or {}).items()}
        return {name: entries[name] for name in self.directions if name in entries}

    def object(self, fields: dict[str, Any]) -> SceneObject:
        names, labels = self.world.attributes, None
        if not self.required:
            fields = tidy(fields)
            attributes, labels = read_labels(fields, self.spelling, _GEOMETRY)
        else:
            if not fields.keys() >= names.keys():
                fields = tidy(fields)
                if missing := [name for name in names if name not in fields]:
                    raise InputError(
                        f"has no {missing[0]!r}; this world's objects have {', '.join(names)}{_OTHER_WORLDS}"
                    )
            words = tuple([str(fields[name]) for name in names])
            attributes = self.attributes.get(words) or self.new_attributes(words)
        if self.names_may_clash or labels is not None:
            fields = {name: value for name, value in fields.items() if name not in attributes}
        try:
            at = msgspec.convert(fields, _Geometry, strict=False)
        except msgspec.ValidationError:
            at = msgspec.convert(_unnested(fields), _Geometry, strict=False)
        position = at.coords or (_from_nsvqa(at.position) if at.position and self.clevr_axes else at.position)
        if position and not math.isfinite(sum(position)):
            raise InputError(f"its position {list(position)} is not finite")
        return SceneObject(attributes, position, at.pixel_coords, at.rotation, at.box, at.confidence, labels)

    def new_attributes(self, words: tuple[str, ...]) -> dict[str, str]:
        try:
            named = zip(self.world.attributes, words, strict=True)
            self.attributes[words] = {name: self.spelling.value(name, word) for name, word in named}
        except InputError as error:
            raise InputError(f"{error}{_OTHER_WORLDS}") from None
        return self.attributes[words]


def _unnested(fields: dict[str, Any]) -> dict[str, Any]:
    """Super-CLEVR's ``pixel_coords`` are CLEVR's, then the picture's size."""
    match fields.get("pixel_coords"):
        case [list() as coords, *_]:
            return fields | {"pixel_coords": coords}
    return fields


def _from_nsvqa(position: Vector) -> Vector:
    right, front = CLEVR.relations["right"].direction, CLEVR.relations["front"].direction
    x, y, z = position
    return (x * right[0] + y * front[0], x * right[1] + y * front[1], z)


def write_scenes(
    path: PathLike,
    scenes: Iterable[Scene] | Mapping[int, Scene],
    info: Mapping[str, object] | None = None,
    inputs: Iterable[PathLike | None] = (),
) -> None:
    """Write CLEVR's format, or JSON Lines if the name says so. ``inputs`` are files not to replace."""
    scenes = scenes.values() if isinstance(scenes, Mapping) else scenes
    write_records(path, "scenes", map(_scene_record, scenes), info, inputs)


def _scene_record(scene: Scene) -> dict[str, object]:
    fields = {
        "split": scene.split,
        "image_index": scene.image_index,
        "image_filename": scene.image_filename,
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
    return {**item.attributes, **label_fields(item.labels), **geometry}
