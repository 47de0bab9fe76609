"""Read GQA's scene graphs as open-vocabulary scenes."""

import json
import re
import sys
from functools import lru_cache
from pathlib import Path
from typing import TextIO

import msgspec

from executor.scene import MAX_OBJECTS, SETTING_NAME, Label, Scene, SceneObject, check_size
from mgn.datasets.boxes import halves, in_pixels
from mgn.datasets.open_scenes import SIDES as SIDES
from mgn.datasets.open_scenes import split_sides
from mgn.datasets.spelling import plain_word
from mgn.io.decoding import Id, by_id, decode_json, field_name, open_text
from mgn.io.encoding import format_suffix
from programs.errors import InputError

_HEAD = 2**20
_FIRST_KEY = re.compile(r'\s*\{\s*"(?!(?:info|scenes|objects)")[^"]*"\s*:\s*(?=\{)', re.IGNORECASE)


class _Relation(msgspec.Struct, forbid_unknown_fields=True, gc=False):
    name: str
    object: str | int


class _Object(msgspec.Struct, forbid_unknown_fields=True, gc=False):
    name: str
    x: float | None = None
    y: float | None = None
    w: float = 0
    h: float = 0
    attributes: list[str] = []
    relations: list[_Relation] = []

    def __post_init__(self) -> None:
        if (self.x is None) != (self.y is None):
            raise ValueError("half a box")


class _Graph(msgspec.Struct, forbid_unknown_fields=True, gc=False):
    objects: dict[Id, _Object]
    width: float = 0
    height: float = 0
    location: str | None = None
    weather: str | None = None


def file_head(text: TextIO) -> str:
    head = text.read(_HEAD)
    text.seek(0)
    return head


def holds_gqa_scenes(head: str) -> bool:
    """Return whether a file that starts with ``head`` maps image ids to scenes."""
    if not (key := _FIRST_KEY.match(head)):
        return False
    try:
        return "objects" in map(field_name, json.JSONDecoder().raw_decode(head, key.end())[0])
    except ValueError:  # damaged, or longer than the head
        return '"objects"' in head


def is_gqa_scene_file(path: object) -> bool:
    if not isinstance(path, str | Path) or format_suffix(path) != ".json" or not Path(path).is_file():
        return False
    with open_text(path) as text:
        return holds_gqa_scenes(file_head(text))


def gqa_scene(
    record: msgspec.Raw | bytes, index: int | None = None, filename: str | None = None
) -> Scene | None:
    """Read a record in the release's exact format. This is the fast path; it returns None for any other."""
    try:
        graph: _Graph = decode_json(record, _Graph)
    except msgspec.ValidationError:
        return None
    listed = by_id(graph.objects.items(), "objects")
    check_size(len(listed))
    size = (graph.width, graph.height) if graph.width > 0 and graph.height > 0 else None
    boxes = in_pixels([_box(item) for item in listed.values()], size)
    objects = [
        SceneObject(
            _named(item.name),
            box=box,
            labels=(*map(_label, item.attributes), *sides),
            id=key,
        )
        for (key, item), box, sides in zip(listed.items(), boxes, halves(boxes, size), strict=True)
    ]
    whole = {"location": graph.location, "weather": graph.weather}
    if labels := tuple(Label(word, 1.0, kind) for kind, word in whole.items() if word):
        if len(objects) == MAX_OBJECTS:
            raise InputError(f"its weather or location is one more object, and a scene holds {MAX_OBJECTS}")
        objects.append(SceneObject({"name": SETTING_NAME}, labels=labels))

    rows = {key: row for row, key in enumerate(listed)}
    edges = []
    for subject, item in enumerate(listed.values()):
        for relation in item.relations:
            if (reference := rows.get(str(relation.object))) is None:
                return None  # the relation may refer to its object by name
            if reference != subject:  # no question is about a self-loop
                edges.append((subject, _word(relation.name), reference, 1.0))
    relationships, others = split_sides(edges, len(objects))
    return Scene(tuple(objects), relationships, index, filename, edges=others, image_size=size)


def _box(item: _Object) -> tuple[float, float, float, float] | None:
    return None if item.x is None or item.y is None else (item.x, item.y, item.x + item.w, item.y + item.h)


@lru_cache(maxsize=2**14)
def _word(text: str) -> str:
    return sys.intern(plain_word(text.replace("_", " ")))


@lru_cache(maxsize=2**14)
def _label(text: str) -> Label:
    return Label(_word(text))


@lru_cache(maxsize=2**14)
def _named(name: str) -> dict[str, str]:
    if not name.strip():
        raise InputError("an object has a blank name")
    return {"name": _word(name)}
