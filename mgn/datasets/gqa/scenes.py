"""GQA's scene graphs, as open scenes."""

import re
import sys
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path
from typing import TextIO

import msgspec

from executor.scene import MAX_OBJECTS, SETTING_NAME, Label, Scene, SceneEdge, SceneObject, check_size
from mgn.datasets.spelling import plain_word
from mgn.io.decoding import decode_json, decode_record, open_text
from mgn.io.encoding import format_suffix
from programs.errors import InputError

# Nine edges in ten are these. Lists hold them in less room, and graph encoders leave lists out.
SIDES = ("to the left of", "to the right of")
_HEAD = 2**20
_START = re.compile(r'\s*\{\s*"(?!info"|scenes")[^"]*"\s*:\s*\{[^\[\]{}]*"objects"\s*:\s*\{')


class _Relation(msgspec.Struct, gc=False):
    name: str
    object: str | int


class _Object(msgspec.Struct, gc=False):
    name: str
    x: float | None = None
    y: float | None = None
    w: float = 0
    h: float = 0
    attributes: list[str] = []
    relations: list[_Relation] = []


class _Graph(msgspec.Struct, gc=False):
    objects: dict[str, _Object]
    width: float = 0
    height: float = 0
    location: str | None = None
    weather: str | None = None


def holds_gqa_scenes(text: TextIO) -> bool:
    head = text.read(_HEAD)
    text.seek(0)
    return bool(_START.match(head))


def is_gqa_scene_file(path: object) -> bool:
    if not isinstance(path, str | Path) or format_suffix(path) != ".json" or not Path(path).is_file():
        return False
    with open_text(path) as text:
        return holds_gqa_scenes(text)


def gqa_scenes(text: TextIO) -> Iterator[Scene]:
    records = decode_json(text.read(), dict[str, msgspec.Raw])
    numbered = all(name.isdecimal() and len(name) < 19 for name in records)
    for name, raw in records.items():
        place = f"image {name[:60]!r}"
        graph = decode_record(raw, _Graph, place)
        try:
            yield _scene(graph, name, int(name) if numbered else None)
        except InputError as error:
            raise InputError(f"{place}: {error}") from None


def gqa_scene(record: bytes) -> Scene:
    return _scene(decode_record(record, _Graph, "the scene"), None, None)


def _scene(graph: _Graph, name: str | None, index: int | None) -> Scene:
    check_size(len(graph.objects))
    objects = [_object(item, graph) for item in graph.objects.values()]
    whole = {"location": graph.location, "weather": graph.weather}
    if labels := tuple(Label(word, 1.0, kind) for kind, word in whole.items() if word):
        if len(objects) == MAX_OBJECTS:
            raise InputError(f"its weather or location is one more object, and a scene holds {MAX_OBJECTS}")
        objects.append(SceneObject({"name": SETTING_NAME}, labels=labels))

    rows = {key: row for row, key in enumerate(graph.objects)}
    sides: dict[str, list[list[int]]] = {side: [[] for _ in objects] for side in SIDES}
    edges = []
    for subject, (key, item) in enumerate(graph.objects.items()):
        for relation in item.relations:
            reference, label = rows.get(str(relation.object)), _word(relation.name)
            if reference is None:
                raise InputError(f"object {key!r} is {label!r} {relation.object!r}, which is no object there")
            if reference == subject:  # no question is about such an edge
                continue
            if label in sides:
                sides[label][reference].append(subject)
            else:
                edges.append(SceneEdge(subject, label, reference))
    relationships = {side: tuple(map(tuple, lists)) for side, lists in sides.items()}
    filename = name and f"{name}.jpg"
    size = (graph.width, graph.height) if graph.width > 0 and graph.height > 0 else None
    return Scene(tuple(objects), relationships, index, filename, edges=tuple(edges), image_size=size)


def _object(item: _Object, graph: _Graph) -> SceneObject:
    """Its side and its half of the picture become labels, since questions treat them as attributes."""
    labels, box = [Label(_word(word)) for word in dict.fromkeys(item.attributes)], None
    if item.x is not None and item.y is not None:
        box = (item.x, item.y, item.x + item.w, item.y + item.h)
        if graph.width and graph.height:
            labels.append(Label("left" if box[0] + box[2] < graph.width else "right", 1.0, "hposition"))
            labels.append(Label("top" if box[1] + box[3] < graph.height else "bottom", 1.0, "vposition"))
    return SceneObject(_named(item.name), box=box, labels=tuple(labels))


@lru_cache(maxsize=2**14)
def _word(text: str) -> str:
    return sys.intern(plain_word(text))


@lru_cache(maxsize=2**14)
def _named(name: str) -> dict[str, str]:
    if not name.strip():
        raise InputError("an object has a blank name")
    return {"name": _word(name)}
