"""Read and write the labels and edges of open-vocabulary scenes."""

import re
from collections.abc import Container, Iterable
from typing import Any

import msgspec

from executor.scene import Label, SceneEdge, as_labels
from mgn.datasets.boxes import BOX_FIELDS
from mgn.datasets.spelling import Spelling, plain_word
from mgn.io.decoding import tidy
from programs.errors import InputError

# These are 90% of GQA's edges. They are stored as adjacency lists, which are smaller and which graph encoders
# ignore.
SIDES = ("to the left of", "to the right of")
RELATION_FIELD = re.compile(r"(\w+_)?(relat(ion|ionship)s?|rels|predicates|triplet?s|links|edges)")
PROBABILITY_FIELDS = ("probability", "score", "confidence")

_OF_NO_ATTRIBUTE = ("labels", "label", "attributes")
_COORDINATES = BOX_FIELDS | {"z"}
_Labels = str | list[str] | dict[str, float]


class _Edge(msgspec.Struct, forbid_unknown_fields=True):
    subject: int
    label: str
    reference: int
    probability: float = 1.0


def read_labels(
    fields: dict[str, Any], spelling: Spelling, skipped: Container[str]
) -> tuple[dict[str, str], tuple[Label, ...]]:
    """Read an object's attributes, which are its fields that hold one word, and its labels.

    Labels are a list of words, or a mapping of words to probabilities, under ``labels`` or under the name of
    their attribute. Numbers, coordinates and nested records are ignored.
    """
    attributes: dict[str, str] = {}
    labels: list[Label] = []
    for name, held in fields.items():
        if held is True:  # "sleeping": true
            name, held = "labels", name.removeprefix("is_").replace("_", " ")
        if name in skipped or (name not in _OF_NO_ATTRIBUTE and not is_about_words(held)):
            continue
        attribute = "" if name in _OF_NO_ATTRIBUTE else name
        try:
            given = msgspec.convert(held, _Labels, strict=False)
        except msgspec.ValidationError as error:
            raise InputError(f"{name!r} takes words, or words with their probabilities: {error}") from None
        if attribute and isinstance(given, str):
            attributes[name] = spelling.label(given)
            continue
        try:
            labels += [
                label._replace(value=spelling.label(label.value)) for label in as_labels(given, attribute)
            ]
        except InputError as error:
            raise InputError(f"{name!r}: {error}") from None
    return attributes, tuple(labels)


def is_about_words(held: Any) -> bool:
    """Return whether a value holds words, rather than a number, coordinates or a nested record."""
    if isinstance(held, dict):
        nested = any(isinstance(value, dict | list) for value in held.values())
        return not nested and not held.keys() <= _COORDINATES
    return any(isinstance(item, str) for item in (held if isinstance(held, list) else [held]))


def read_edges(records: Any) -> tuple[SceneEdge, ...]:
    """Read edges, each a mapping of `SceneEdge`'s fields or a list of their values in order."""
    edges = []
    if not isinstance(records or [], list):
        raise InputError("'edges' must be a list")
    for number, record in enumerate(records or ()):
        if isinstance(record, list) and len(record) <= len(SceneEdge._fields):
            record = dict(zip(SceneEdge._fields, record, strict=False))
        try:
            edge = msgspec.convert(tidy(record) if isinstance(record, dict) else record, _Edge, strict=False)
        except msgspec.ValidationError as error:
            raise InputError(f"edge {number}: {error}; an edge has {', '.join(SceneEdge._fields)}") from None
        edges.append(SceneEdge(edge.subject, plain_word(edge.label), edge.reference, edge.probability))
    return tuple(edges)


def split_sides(
    edges: Iterable[tuple[int, str, int, float]], count: int
) -> tuple[dict[str, Any], tuple[SceneEdge, ...]]:
    """Separate the `SIDES` edges of probability 1 from the other edges.

    The former are returned as the ``relationships`` of a scene with ``count`` objects.
    """
    sides: dict[str, list[list[int]]] = {side: [[] for _ in range(count)] for side in SIDES}
    others = []
    for subject, label, reference, probability in edges:
        if label in sides and probability == 1 and 0 <= reference < count:
            sides[label][reference].append(subject)
        else:
            others.append(SceneEdge(subject, label, reference, probability))
    return {side: tuple(map(tuple, lists)) for side, lists in sides.items()}, tuple(others)


def label_fields(labels: Iterable[Label] | None) -> dict[str, object]:
    """Convert labels to an object's fields. This is the inverse of `read_labels`."""
    if labels is None:
        return {}
    groups: dict[str, dict[str, float]] = {"labels": {}}
    for label in labels:
        groups.setdefault(label.attribute or "labels", {})[label.value] = label.probability
    return {name: group if set(group.values()) - {1.0} else list(group) for name, group in groups.items()}
