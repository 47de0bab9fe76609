"""Convert a networkx graph or a list of triples to an open-vocabulary scene with names and labels."""

import re
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import reduce
from numbers import Real
from typing import TYPE_CHECKING, Any, TypeAlias, TypeGuard, cast

from executor.scene import Label, Scene, SceneEdge, SceneObject, as_labels, check_size
from mgn.datasets.annotated_scenes import picture_size
from mgn.datasets.boxes import Box, Size, halves, is_box_field, read_boxes
from mgn.datasets.open_scenes import RELATION_FIELD, is_about_words, split_sides
from mgn.datasets.spelling import plain_word
from mgn.io.decoding import check_distinct, field_name
from mgn.io.networks.attributes import GEPHI_TYPES
from programs.errors import InputError

if TYPE_CHECKING:
    import networkx as nx

GraphLike: TypeAlias = "nx.Graph | Iterable[Sequence[str]]"

_UNLABELLED_EDGE = "connected to"
_NODE_NAMES = ("label", "name")
_KINDS = ("category", "class", "type")  # fields that name a node whose key is only a number
_NO_LABELS = {*_NODE_NAMES, "attributes", "id", "shared_name", "shape_type"}  # editors add the last two
_EDGE_NAMES = ("label", "name", "relation", "predicate", "type")
# Relations that give their subject a label instead of an edge, and the attribute that each one sets.
_DESCRIBING = {
    **dict.fromkeys(("is", "are", "has attribute"), ""),
    **dict.fromkeys(("is a", "is an"), "name"),
    **dict.fromkeys(("colour", "has colour"), "color"),
    **{name: name for name in ("color", "size", "material", "shape")},
    **{f"has {name}": name for name in ("color", "size", "material", "shape")},
}
# "cat 2", "cat#2", "cat-2" and "cat2", but not "mp3".
_NUMBERED = re.compile(r"(.*[^\s#-])[\s#-]+(\d+)|(.*[^\W\d]{3})(\d+)")


def is_graph(source: object) -> TypeGuard[GraphLike]:
    """Return whether ``source`` is triples or a networkx graph. Duck typing avoids importing networkx."""
    is_triples = isinstance(source, list | tuple | set | frozenset | Iterator) and not hasattr(source, "read")
    return is_triples or hasattr(source, "is_multigraph")


def scene_from_graph(graph: GraphLike) -> Scene:
    """Convert a graph or triples to a scene, with the objects in node order or in order of first mention."""
    size = None
    if isinstance(graph, set | frozenset):
        objects, edges = _read_triples(sorted(graph, key=repr))
    elif isinstance(graph, list | tuple | Iterator):
        objects, edges = _read_triples(graph)
    else:
        network = cast("nx.Graph", graph)
        size = picture_size(network.graph)
        objects, edges = _read_networkx(network, size)

    boxes = [item.box for item in objects]
    for row, sides in enumerate(halves(boxes, size)):
        objects[row] = reduce(_with_label, sides, objects[row])
    relationships, others = split_sides(dict.fromkeys(edges), len(objects))
    return Scene(tuple(objects), relationships, edges=others, image_size=size)


def _with_label(item: SceneObject, label: Label) -> SceneObject:
    """Add a label to an object. If the label is a second name, both names become labels."""
    if label.attribute == "name":
        return replace(item, attributes={}, labels=(*item.all_labels, label))
    return replace(item, labels=(*(item.labels or ()), label))


def _read_triples(triples: Iterable[Any]) -> tuple[list[SceneObject], list[SceneEdge]]:
    rows: dict[tuple[str, str], int] = {}  # by name and number
    ids: dict[int, str] = {}  # as first written
    labels: dict[int, list[Label]] = {}
    edges = []

    def row_of(word: object) -> int:
        row = rows.setdefault(_name_and_number(word), len(rows))
        ids.setdefault(row, str(word))
        return row

    for position, triple in enumerate(triples):
        try:
            if not isinstance(triple, list | tuple) or len(triple) not in (1, 3, 4):
                raise InputError(f"must be (subject, relation, object) or (name,), not {_shown(triple)}")
            for part, word in zip(("subject", "relation", "object"), triple, strict=False):
                if word is None:
                    raise InputError(f"has no {part}")
            subject = row_of(triple[0])
            if len(triple) == 1:
                continue
            probability = triple[3] if triple[3:] else 1.0
            if not _is_probability(probability):
                raise InputError(
                    f"must be (subject, relation, object), and perhaps a probability, not {_shown(triple)}"
                )
            if (relation := _word(triple[1])) in _DESCRIBING:
                label = Label(_word(triple[2]), float(probability), _DESCRIBING[relation])
                labels.setdefault(subject, []).append(label)
                continue
            if (reference := row_of(triple[2])) == subject:
                name, _ = _name_and_number(triple[0])
                raise InputError(f"joins an object to itself; use numbers, as in '{name} 1' and '{name} 2'")
            edges.append(SceneEdge(subject, _relation(relation), reference, float(probability)))
        except InputError as error:
            raise InputError(f"triple {position}: {error}") from None
    objects = [
        reduce(_with_label, labels.get(row, ()), SceneObject({"name": name}, labels=(), id=ids[row]))
        for (name, _), row in rows.items()
    ]
    return objects, edges


def _read_networkx(graph: "nx.Graph", size: Size | None) -> tuple[list[SceneObject], list[SceneEdge]]:
    check_size(len(graph))
    check_distinct(map(str, graph), "nodes")
    objects = []
    nodes = {
        key: {field_name(str(name)): held for name, held in own.items()}
        for key, own in graph.nodes(data=True)
    }
    for (key, fields), box in zip(nodes.items(), read_boxes(nodes, size, "node"), strict=True):
        if {"kind", "label", "owner"} <= fields.keys():
            raise InputError("this graph is from to_networkx, and has nodes for attributes; give its scene")
        try:
            objects.append(_node_object(key, fields, box))
        except InputError as error:
            raise InputError(f"node {_shown(key)}: {error}") from None

    rows = {key: row for row, key in enumerate(graph)}
    edges = []
    words: set[int] = set()  # nodes such as "black" in cat → is → black, which are not objects
    described: set[int] = set()
    listed = graph.edges(keys=True, data=True) if graph.is_multigraph() else graph.edges(data=True)
    for source, target, *key, fields in listed:
        if source == target:  # no question is about a self-loop
            continue
        given = [fields[name] for name in _EDGE_NAMES if _is_given(fields.get(name))]
        given = [word for word in given if str(word).lower() not in GEPHI_TYPES]
        given += [word for word in key if isinstance(word, str) and not word.isdecimal()]
        try:
            label = _word(given[0]) if given else _UNLABELLED_EDGE
        except InputError as error:
            raise InputError(f"edge {_shown((source, target))}: {error}") from None
        subject, reference = rows[source], rows[target]
        probability = fields.get("probability", 1.0)
        if not _is_probability(probability):
            raise InputError(f"edge {_shown((source, target))}: its probability must be from 0 to 1")
        if graph.is_directed() and label in _DESCRIBING:
            word = objects[reference].value_of("name") or ""
            objects[subject] = _with_label(
                objects[subject], Label(word, float(probability), _DESCRIBING[label])
            )
            words.add(reference)
            described.add(subject)
            continue
        edges.append(SceneEdge(subject, _relation(label), reference, float(probability)))
        if not graph.is_directed():
            edges.append(SceneEdge(reference, _relation(label), subject, float(probability)))
    linked = {row for edge in edges for row in (edge.subject, edge.reference)}
    return _without(words - described - linked, objects, edges)


def _without(
    dropped: set[int], objects: list[SceneObject], edges: list[SceneEdge]
) -> tuple[list[SceneObject], list[SceneEdge]]:
    kept = {old: new for new, old in enumerate(row for row in range(len(objects)) if row not in dropped)}
    moved = [edge._replace(subject=kept[edge.subject], reference=kept[edge.reference]) for edge in edges]
    return [objects[row] for row in kept], moved


def _node_object(key: Hashable, fields: Mapping[str, Any], box: Box | None) -> SceneObject:
    """Convert a node to an object. Given both, ``label`` is its name and ``name`` is an extra label."""
    names = [_word(fields[name]) for name in _NODE_NAMES if _is_given(fields.get(name))]
    kind = next((field for field in _KINDS if isinstance(fields.get(field), str) and fields[field]), None)
    if kind and not names and not re.search(r"[^\W\d_]{2}", str(key)):
        names, fields = [_word(fields[kind])], {**fields, kind: None}
    name, *other_names = dict.fromkeys(names) or [_name_and_number(str(key))[0]]
    labels = [*map(Label, other_names), *_labels(fields.get("attributes"))]
    for field, held in fields.items():
        if RELATION_FIELD.fullmatch(field) and not isinstance(held, int | float | None):
            raise InputError(f"has {field!r}, but in a graph, relations are edges")
        if held is True:
            labels.append(Label(_word(field.removeprefix("is_"))))
        elif not field or field in _NO_LABELS or is_box_field(field, held):
            continue
        elif isinstance(held, str | list) and is_about_words(held):
            labels += _labels({field: held})
    return SceneObject({"name": name}, box=box, labels=tuple(labels), id=str(key))


def _is_probability(given: Any) -> bool:
    return isinstance(given, Real) and not given < 0 and given <= 1


def _is_given(field: object) -> bool:
    return bool(field) if isinstance(field, str) else field is not None


def _labels(given: object) -> list[Label]:
    """Read labels from a list of words, a comma-separated string, or a mapping.

    A mapping goes from attributes to words, or from words to probabilities.
    """
    if given is None:
        return []
    if isinstance(given, str):
        return [Label(_word(word)) for word in given.split(",") if word.strip()]
    if not isinstance(given, Iterable):
        raise InputError(f"'attributes' must be words or a mapping, not {_shown(given)}")
    if not isinstance(given, Mapping):
        return [Label(_word(word)) for word in given]
    labels: list[Label] = []
    for name, held in given.items():
        if isinstance(held, Iterable):
            attribute = _word(name).replace(" ", "_")
            labels += [label._replace(attribute=attribute) for label in _labels(held)]
        elif held is not None:
            if not _is_probability(held):
                raise InputError(
                    f"the attribute {_shown(name)}: a probability is a number from 0 to 1, not {_shown(held)}"
                )
            labels += as_labels({_word(name): held})
    return labels


def _name_and_number(given: object) -> tuple[str, str]:
    """Split a name such as ``Cat_2`` into ``("cat", "2")``."""
    word = _word(given)
    if numbered := _NUMBERED.fullmatch(word):
        return numbered[1] or numbered[3], numbered[2] or numbered[4]
    return word, ""


def _relation(given: object) -> str:
    """Normalise a relation, so that ``is_on`` becomes ``on``."""
    return _word(given).removeprefix("is ").removeprefix("are ")


def _word(given: object) -> str:
    """Normalise a word or an integer to lower-case text with spaces for underscores."""
    word = plain_word(str(given).replace("_", " ")) if isinstance(given, str | int) else ""
    if not word:
        raise InputError(f"needs a word where it has {_shown(given)}")
    return word


def _shown(given: object) -> str:
    return " ".join(repr(given)[:60].split())
