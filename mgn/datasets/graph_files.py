"""Read scenes from a table of triples, a JSON list of triples, or a graph file."""

import re
import warnings
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any, TextIO

from executor.scene import Scene
from mgn.datasets.boxes import BOX_FIELDS
from mgn.datasets.graph_scenes import scene_from_graph
from mgn.datasets.open_scenes import PROBABILITY_FIELDS
from mgn.datasets.spelling import plain_word
from mgn.io.decoding import decode_by_id, decode_json, field_name, tidy
from mgn.io.image_names import index_of
from mgn.io.networks.attributes import GEPHI_TYPES, LABELS
from mgn.io.networks.columns import ARROWS, named_columns
from mgn.io.networks.files import network_format, network_of
from mgn.io.tables import TITLE_ROWS, Row, Table, not_used, number
from programs.errors import InputError

_IMAGE = ("image_id", "image", "image_filename", "image_index", "scene", "scene_id")
_DESCRIBES = re.compile(r"attr|colou?r|material|box")


def graph_scenes(text: TextIO, path: Path, head: str) -> Iterable[Scene]:
    """Read the scenes of a graph file. ``head`` is the start of ``text``."""
    if head.lstrip().startswith("["):
        return _scenes_of(_json_triples(decode_json(text.read(), list[Any])))
    suffix = network_format(text, path)
    if suffix is None and (triples := _triples(Table(text, plain=True), path)):
        return _scenes_of(triples)
    text.seek(0)
    # A relation such as "on" is directed, unless the file says otherwise.
    graph = network_of(text, path, directed=True if suffix == ".json" else None)
    if all(number(str(node)) is not None and not held for node, held in graph.nodes(data=True)):
        raise InputError("is not a scene: read as a graph, its nodes have numbers, but no names")
    return [scene_from_graph(graph)]


def named_triple_scenes(text: TextIO) -> list[Scene]:
    """Read a JSON mapping from the names of scenes to their lists of triples."""
    triples = {}
    for name, raw in decode_by_id(text.read(), "scenes").items():
        if not isinstance(entries := decode_json(raw, Any), list):
            raise InputError(f"scene {name[:60]!r}: is not a list of triples")
        triples[name] = [_from_json(entry) for entry in entries]
    return _scenes_of(triples)


def _json_triples(entries: list[Any]) -> dict[str, list[Any]]:
    """Group a JSON list of triples by the image that each one names, if any."""
    triples = defaultdict(list)
    for entry in entries:
        fields = tidy(entry) if isinstance(entry, dict) else {}
        image = next((str(fields[name]).strip() for name in _IMAGE if fields.get(name) is not None), "")
        triples[image].append(_from_json(entry))
    return triples


def _triples(table: Table, path: Path) -> dict[str, list[list[Any]]]:
    """Return the triples of each image, or an empty dict if the table holds another kind of graph."""
    if not (rows := list(islice(table, 2 * TITLE_ROWS))):
        raise InputError("the file is empty")
    if any(cell.endswith("?") for cell in rows[-1][1]):
        raise InputError("holds questions, and no scene")
    columns = named_columns(table, rows)
    if columns is None:
        widths = {len(cells) for _, cells in rows}
        if max(widths) == 3 and 2 not in widths and _has_relations_between(rows):
            return {"": [cells for _, cells in table]}
        if max(widths) > 3 and not any(number(cell) is not None for cell in rows[-1][1][1:3]):
            raise InputError("is not a table of triples; its header should have subject, relation and object")
        return {}
    names = [field_name(name) for name in columns.names]
    is_gephis = any(cell.lower() in GEPHI_TYPES for cell in rows[-1][1])
    relation, image, probability = (
        next((names.index(name) for name in usual if name in names), None)
        for usual in (LABELS if is_gephis else (*LABELS, "type"), _IMAGE, PROBABILITY_FIELDS)
    )
    others = [
        name
        for place, name in enumerate(names)
        if name and place not in (*columns.ends, relation, image, probability)
    ]
    if lost := [name for name in others if _DESCRIBES.search(name) or name.rpartition("_")[2] in BOX_FIELDS]:
        raise InputError(
            f"a table of triples has no place for the column {lost[0]!r}; "
            "give attributes as triples such as cat,is,black, and boxes in a JSON file"
        )
    if others:
        warnings.warn(f"{path}: read as a scene{not_used(others)}", stacklevel=2)
    if relation is None and image is None:
        return {}
    if relation is None:
        raise InputError("a table of several scenes needs the column 'relation'")
    triples = defaultdict(list)
    for line, cells in table:
        if line > columns.header_line and cells != columns.names:
            if len(cells) > len(names):
                raise InputError(f"line {line}: has {len(cells)} cells for {len(names)} columns")
            row = defaultdict(str, enumerate(cells))
            triple: list[Any] = [row[columns.ends[0]], row[relation], row[columns.ends[1]]]
            if probability is not None and row[probability]:
                triple.append(number(row[probability]))
            if not (all(triple[:3]) or (triple[0] and not any(triple[1:3]))) or None in triple:
                raise InputError(
                    f"line {line}: needs a subject, a relation and an object; a score is a number"
                )
            triples["" if image is None else row[image]].append(triple if triple[1] else triple[:1])
    return triples


def _has_relations_between(rows: list[Row]) -> bool:
    """Tell triples from an edge list, whose second column holds nodes and whose third may hold weights."""
    first, second, third = ({cells[place] for _, cells in rows if cells[place:]} for place in range(3))
    return not first & second and not second & ARROWS.keys() and None in map(number, third)


def _scenes_of(triples: dict[str, list[Any]]) -> list[Scene]:
    """Build one scene from the triples of each image."""
    scenes = []
    spellings: dict[str, str] = {}
    for image, own in triples.items():
        if (first := spellings.setdefault(plain_word(image), image)) != image:
            warnings.warn(f"{first[:60]!r} and {image[:60]!r} are read as different scenes", stacklevel=2)
        try:
            scene = scene_from_graph(own)
        except InputError as error:
            if not image:
                raise
            raise InputError(f"scene {image[:60]!r}: {error}") from None
        scenes.append(replace(scene, image_index=index_of(image), image_filename=image or None))
    return scenes


def _from_json(entry: Any) -> Any:
    if not isinstance(entry, dict):
        return entry
    fields = tidy(entry)
    relation = next((fields[name] for name in LABELS if name in fields), None)
    return [
        fields.get("subject"),
        relation,
        fields.get("object"),
        *(fields[name] for name in PROBABILITY_FIELDS if name in fields),
    ][:4]
