"""Read NLVR's JSON Lines. Each record has a sentence, an optional label, and a scene of three boxes."""

from collections.abc import Iterator
from itertools import combinations
from typing import Annotated, TextIO

import msgspec

from executor.scene import Scene, SceneEdge, SceneObject, as_labels, check_size
from mgn.datasets.records import Question
from mgn.datasets.spelling import bare_answer, plain, plain_word
from mgn.io.decoding import Schema, json_records
from mgn.io.output import PathLike
from programs.errors import InputError

_WIDTH = 100  # the side length of a box, which is a square
_BLOCK, _TOWER_X, _GAP = 20, 40, 1  # the size, x coordinate and spacing of a tower's blocks
_COLORS = {"#0099ff": "blue"}
_SIZES = {10: "small", 20: "medium", 30: "large"}
_LEVELS = ("first", "second", "third", "fourth")
_SIDES = ("left", "right", "top", "bottom")

_Length = Annotated[int, msgspec.Meta(ge=0, le=_WIDTH)]


class _Item(msgspec.Struct):
    """A shape in a box. ``x_loc`` and ``y_loc`` give its upper left corner."""

    x_loc: _Length
    y_loc: _Length
    size: _Length
    type: str
    color: str

    @property
    def touched_sides(self) -> list[str]:
        gaps = self.x_loc, _WIDTH - self.x_loc - self.size, self.y_loc, _WIDTH - self.y_loc - self.size
        return [side for side, gap in zip(_SIDES, gaps, strict=True) if gap <= 0]


class _Record(msgspec.Struct, forbid_unknown_fields=True):
    sentence: str | None = None
    label: str | bool | None = None
    identifier: str | int | None = None
    structured_rep: list[list[_Item]] | None = None


_SCHEMA = Schema(_Record)


def holds_nlvr(head: str) -> bool:
    """Return whether a file that starts with ``head`` is in NLVR's format."""
    return '"structured_rep"' in head.lower()


def nlvr_questions(text: TextIO, path: PathLike) -> Iterator[Question]:
    """Yield the sentences as questions. A true sentence has the answer "yes"."""
    for position, (place, name, record) in enumerate(_records(text, path)):
        if not record.sentence:
            raise InputError(f"{place}: has no 'sentence'")
        answer = None if record.label is None else bare_answer(record.label)
        if answer not in (None, "yes", "no"):
            raise InputError(f"{place}: its label must be true or false, not {record.label!r}")
        fields = (("identifier", name),)
        yield Question(plain(record.sentence), position, None, name, answer=answer, other_fields=fields)


def nlvr_scenes(text: TextIO, path: PathLike) -> Iterator[Scene]:
    """Yield the scenes, each named by its record's identifier."""
    for place, name, record in _records(text, path):
        if record.structured_rep is None:
            raise InputError(f"{place}: has no 'structured_rep'")
        yield _scene(record.structured_rep, name)


def _records(text: TextIO, path: PathLike) -> Iterator[tuple[str, str, _Record]]:
    """Yield each record with its location in the file and its identifier, which defaults to its position."""
    places: dict[str, str] = {}
    for position, (place, raw) in enumerate(json_records(text, path, "examples")[1]):
        record = _SCHEMA.decode(raw, place)
        name = str(position if record.identifier is None else record.identifier).strip()
        if places.setdefault(name, place) != place:
            raise InputError(f"{place}: has the identifier {name[:60]!r}, as {places[name]} does")
        yield place, name, record


def _scene(boxes: list[list[_Item]], name: str) -> Scene:
    """Build the scene of a record. The four walls and the corner come first, and all boxes share them."""
    check_size(sum(1 + len(items) for items in boxes))
    objects = [SceneObject({"name": "wall"}, labels=as_labels(side)) for side in _SIDES]
    objects.append(SceneObject({"name": "corner"}, labels=()))
    corner, edges = len(_SIDES), []
    has_towers = all(map(_is_tower, boxes))
    for unordered in boxes:
        box, items = len(objects), sorted(unordered, key=lambda item: -item.y_loc)
        rows = range(box + 1, box + 1 + len(items))
        objects.append(_box(items, has_towers))
        objects += [_item(items, level, has_towers) for level in range(len(items))]
        for row, item in zip(rows, items, strict=True):
            walls = [_SIDES.index(side) for side in item.touched_sides]
            touched = [*walls, corner] if len(walls) > 1 else walls
            edges += [SceneEdge(row, "in", box), *(SceneEdge(row, "touching", other) for other in touched)]
        for lower, upper in combinations(rows, 2) if has_towers else ():
            relations = ("above", "on", "touching") if upper == lower + 1 else ("above",)
            edges += [SceneEdge(upper, relation, lower) for relation in relations]
    return Scene(tuple(objects), image_filename=name, edges=tuple(edges))


def _is_tower(items: list[_Item]) -> bool:
    stacked = {(_TOWER_X, _WIDTH - _BLOCK - level * (_BLOCK + _GAP)) for level in range(len(items))}
    are_blocks = all(plain_word(item.type) == "square" and item.size == _BLOCK for item in items)
    return are_blocks and {(item.x_loc, item.y_loc) for item in items} == stacked


def _color(item: _Item) -> str:
    return _COLORS.get(plain_word(item.color), plain_word(item.color))


def _box(items: list[_Item], is_tower: bool) -> SceneObject:
    """Build the object for a box. It is gray, and a tower of one color also has that color."""
    colors = {_color(item) for item in items}
    labels = ["gray", *(colors if is_tower and len(colors) == 1 else ())]
    return SceneObject({"name": "tower" if is_tower else "box"}, labels=as_labels(labels))


def _item(items: list[_Item], level: int, in_tower: bool) -> SceneObject:
    """Build the object for ``items[level]``. ``items`` are the shapes of one box, lowest first."""
    item, shape = items[level], plain_word(items[level].type)
    attributes = {"name": "block" if in_tower else shape, "color": _color(item)}
    if not in_tower:
        size = {"size": _SIZES[item.size]} if item.size in _SIZES else {}
        return SceneObject(attributes | size, labels=())
    ends = ["bottom"] * (level == 0) + ["top"] * (level == len(items) - 1)
    return SceneObject(attributes, labels=as_labels([*(ends or ["middle"]), *_LEVELS[level : level + 1]]))
