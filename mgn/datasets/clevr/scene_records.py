"""Read one record of a CLEVR-style scene file as a scene of a given world."""

import json
import math
from dataclasses import replace
from typing import Any

import msgspec

from executor.scene import HALF_ATTRIBUTES, Scene, SceneObject, check_size, spatial_relationships
from mgn.datasets.annotated_scenes import OBJECT_IDS, is_annotated, open_record, picture_size
from mgn.datasets.boxes import Size, halves, in_pixels
from mgn.datasets.open_scenes import read_edges, read_labels
from mgn.datasets.spelling import Spelling, plain_word
from mgn.io.decoding import Schema, check_distinct, id_text, named_fields, tidy
from mgn.io.image_names import index_of, named_image, plain_id, split_and_index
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
    position: Vector | None = None  # NS-VQA's axes: right, front, up
    pixel_coords: Vector | None = None
    rotation: float | None = None
    box: tuple[float, float, float, float] | None = None
    confidence: float | None = None


_GEOMETRY = {"3d_coords", "pixel_coords", "rotation", "box", "confidence"}
_NO_LABELS = {*_GEOMETRY, *OBJECT_IDS}
_ID_FIELDS = ("scene_id", "id", "name")
_SCHEMA = Schema(_Record)
_OTHER_WORLDS = " (for other scenes, give the world: super-clevr, open, or a file)"


class SceneReader:
    """Converts records to scenes. They share equal attributes and directions, which halves the memory."""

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
        record, others = _SCHEMA.decode_all(raw if self.required else _respelt(raw, place), place)
        record.image_filename = record.image_filename or named_image(others)
        if record.image_index is None and (image_id := others.get("image_id")):
            record.image_index = index_of(image_id)
            record.image_filename = record.image_filename or f"{image_id}.jpg"
        ids = (plain_id(others[field]) for field in _ID_FIELDS if field in others)
        try:
            return self.scene(record, file_split, next(filter(None, ids), None))
        except InputError as error:
            raise InputError(f"{place}: {error}") from None

    def scene(self, record: _Record, file_split: str | None, scene_id: str | None) -> Scene:
        if record.objects is None:
            raise InputError("has no 'objects', so it is not a scene")
        check_size(len(record.objects))
        objects = []
        for number, fields in enumerate(record.objects):
            try:
                objects.append(self.object(fields))
            except (InputError, msgspec.ValidationError) as error:
                raise InputError(f"object {number}: {error}") from None

        if ids := [item.id for item in objects if item.id is not None]:
            check_distinct(ids, "objects")
        if any(item.box for item in objects):
            objects = _placed(objects, record.image_size)

        filename, index = record.image_filename, record.image_index
        named_split, named_index = split_and_index(filename)
        split = record.split or named_split or file_split
        from_nsvqa = (
            self.clevr_axes
            and not (record.split or record.relationships or record.directions)
            and (named_split == "val" or bool(objects))
            and all(isinstance(fields.get("position"), list) for fields in record.objects)
        )
        if from_nsvqa and named_split == "val":  # NS-VQA names every image "val", whatever its split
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
            scene_id,
        )

    def known(self, by_relation: dict[str, Any] | None) -> dict[str, Any]:
        """Keep only the entries for the world's relations, in the world's order."""
        entries = {name.lower(): entry for name, entry in (by_relation or {}).items()}
        return {name: entries[name] for name in self.directions if name in entries}

    def object(self, fields: dict[str, Any]) -> SceneObject:
        names, labels = self.world.attributes, None
        if not self.required:
            fields = tidy(fields)
            attributes, labels = read_labels(fields, self.spelling, _NO_LABELS)
            if isinstance(fields.get("id"), str) and "name" not in fields:  # it may be the object's only name
                attributes["id"] = self.spelling.label(fields["id"])
        else:
            if not fields.keys() >= names.keys():
                fields = tidy(fields)
                if missing := [name for name in names if name not in fields]:
                    raise InputError(
                        f"has no {missing[0]!r}; this world's objects have {', '.join(names)}{_OTHER_WORLDS}"
                    )
            words = tuple([str(fields[name]) for name in names])
            attributes = self.attributes.get(words) or self.new_attributes(words)
        own_id = id_text(fields.get("object_id", fields.get("id")))
        if self.names_may_clash or labels is not None:
            fields = {name: value for name, value in fields.items() if name not in attributes}
        try:
            at = msgspec.convert(fields, _Geometry, strict=False)
        except msgspec.ValidationError:
            at = msgspec.convert(_unnested(fields), _Geometry, strict=False)
        position = at.coords or (_from_nsvqa(at.position) if at.position and self.clevr_axes else at.position)
        if position and not math.isfinite(sum(position)):
            raise InputError(f"its position {list(position)} is not finite")
        return SceneObject(
            attributes, position, at.pixel_coords, at.rotation, at.box, at.confidence, labels, own_id
        )

    def new_attributes(self, words: tuple[str, ...]) -> dict[str, str]:
        try:
            named = zip(self.world.attributes, words, strict=True)
            self.attributes[words] = {name: self.spelling.value(name, word) for name, word in named}
        except InputError as error:
            raise InputError(f"{error}{_OTHER_WORLDS}") from None
        return self.attributes[words]


def _placed(objects: list[SceneObject], size: Size | None) -> list[SceneObject]:
    """Scale the boxes to pixels, and label the image halves in an open scene that does not state them."""
    boxes = in_pixels([item.box for item in objects], size)
    objects = [
        item if item.box == box else replace(item, box=box) for item, box in zip(objects, boxes, strict=True)
    ]
    stated = (label.attribute for item in objects for label in item.all_labels)
    if objects[0].labels is None or any(attribute in HALF_ATTRIBUTES for attribute in stated):
        return objects
    placed = zip(objects, halves(boxes, size), strict=True)
    return [replace(item, labels=(*(item.labels or ()), *sides)) for item, sides in placed]


def _respelt(raw: Any, place: str) -> dict[str, Any]:
    """Return the fields of an open scene in mgn's own format."""
    fields = tidy(named_fields(raw, place))
    if size := picture_size(fields):
        fields["image_size"] = list(size)
    if not is_annotated(fields):
        return fields
    try:
        if not isinstance(raw, dict):  # decoding keeps only the last of two equal keys
            text = raw if isinstance(raw, str) else bytes(raw)
            json.loads(
                text, object_pairs_hook=lambda pairs: check_distinct((key for key, _ in pairs), "entries")
            )
        return open_record(fields)
    except InputError as error:
        raise InputError(f"{place}: {error}") from None


def _unnested(fields: dict[str, Any]) -> dict[str, Any]:
    """Unwrap Super-CLEVR's ``pixel_coords``, which hold CLEVR's coordinates and then the image size."""
    match fields.get("pixel_coords"):
        case [list() as coords, *_]:
            return fields | {"pixel_coords": coords}
    return fields


def _from_nsvqa(position: Vector) -> Vector:
    right, front = CLEVR.relations["right"].direction, CLEVR.relations["front"].direction
    x, y, z = position
    return (x * right[0] + y * front[0], x * right[1] + y * front[1], z)
