"""Scenes: objects with labels, and labelled edges between them.

CLEVR's scenes are the closed case, with one certain value for each attribute. An open scene has any
labels and edges, perhaps uncertain ones, and what it does not state is false.
"""

import operator
import sys
from collections import defaultdict
from collections.abc import Callable, Container, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from numbers import Real
from typing import Any, NamedTuple

from executor.notebook import html_table
from programs.errors import InputError
from programs.geometry import Vector

MAX_OBJECTS = 1000
LIKELY = 0.5  # a label or an edge holds above this probability
_FEW_LABELS = 8

SETTING_NAME, SETTING_ATTRIBUTES = "scene", ("location", "weather")  # see `Scene.setting`
HALF_ATTRIBUTES = ("hposition", "vposition")  # the halves of the picture that an object is in

Relationships = Mapping[str, Sequence[Sequence[int]]]


class SceneError(InputError):
    """A scene is inconsistent, or lacks what a program asks about."""


class Label(NamedTuple):
    """A name or a property of an object, with its probability. It holds if it is more likely than not."""

    value: str
    probability: float = 1.0
    attribute: str = ""  # "color" for "red", where that is known


class SceneEdge(NamedTuple):
    """A labelled edge, read as "subject label reference": 0 is "on" 1. It holds if likelier than not."""

    subject: int
    label: str
    reference: int
    probability: float = 1.0


@dataclass(frozen=True, slots=True)
class SceneObject:
    """One object. Only its attributes or labels are needed to run programs.

    Args:
        attributes: in the world's order, so that the values read as a phrase.
        labels: words, a mapping of words to their probabilities, or `Label`s. Giving any, or an empty list,
            makes the scene open.
        id: its identifier in its file or graph. Programs and results refer to objects by index instead.
    """

    attributes: Mapping[str, str] = field(default_factory=dict)
    position: Vector | None = None  # CLEVR's 3d_coords
    pixel_coords: Vector | None = None  # x, y, depth
    rotation: float | None = None
    box: tuple[float, float, float, float] | None = None  # left, top, right, bottom, in pixels
    confidence: float | None = None  # set by an image parser
    labels: tuple[Label, ...] | None = None
    id: str | None = field(default=None, compare=False)

    def __post_init__(self) -> None:
        if self.labels is not None:
            object.__setattr__(self, "labels", as_labels(self.labels))
            attributes = self.attributes
            for value in attributes.values():
                if value != _word(value):
                    object.__setattr__(self, "attributes", {name: _word(v) for name, v in attributes.items()})
                    break
            for label in self.labels:
                if label.attribute in attributes:
                    raise SceneError(
                        f"an object gives its {label.attribute} both as an attribute and by labels"
                    )

    @property
    def all_labels(self) -> list[Label]:
        """The object's attribute values, as certain labels, followed by its other labels."""
        certain = [Label(value, 1.0, attribute) for attribute, value in self.attributes.items()]
        return certain + list(self.labels or ())

    @property
    def holding(self) -> list[Label]:
        return [label for label in self.all_labels if label.probability > LIKELY]

    def may_give(self, label: Label, attribute: str) -> bool:
        """Whether ``label`` may be a value of ``attribute``. A stated attribute overrides plain labels."""
        return label.attribute == attribute or not (label.attribute or attribute in self.attributes)

    def values_of(self, attribute: str, values: Container[str] = ()) -> list[str]:
        """Return the likely labels that are marked as ``attribute``, or are among its ``values``.

        The likeliest comes first, and among equals the first in the alphabet.
        """
        fitting = [
            label
            for label in self.holding
            if self.may_give(label, attribute) and (label.attribute or label.value in values)
        ]
        fitting.sort(key=lambda label: (-label.probability, label.value))
        return list(dict.fromkeys(label.value for label in fitting))

    def value_of(self, attribute: str, values: Container[str] = ()) -> str | None:
        """The first of `values_of`."""
        return next(iter(self.values_of(attribute, values)), None)

    @property
    def is_setting(self) -> bool:
        """Whether the object is named ``scene``, has no position, and has only a weather or a location."""
        if self.box or self.position or self.attributes.get("name") != SETTING_NAME:
            return False
        stated = {label.attribute for label in self.all_labels} - {"name"}
        return bool(stated) and stated.issubset(SETTING_ATTRIBUTES)

    def __str__(self) -> str:
        if not self.labels:
            return " ".join(self.attributes.values())
        return " ".join(label.value for label in self.holding)


@dataclass(frozen=True)
class Scene:
    """A scene graph: objects, and the relations between them.

    ``relationships[r][i]`` lists the objects that are ``r`` of object ``i``. ``edges`` add to them, and make
    the scene open.

    ``parsed`` marks a scene that a model read from an image, as opposed to a gold one. ``doubt`` warns that
    the image may be outside the model's domain. ``image_size`` is the image's width and height, in the boxes'
    pixels. ``id`` is the scene's own name, apart from its image's.
    """

    objects: tuple[SceneObject, ...]
    relationships: Relationships = field(default_factory=dict)
    image_index: int | None = None
    image_filename: str | None = None
    split: str | None = None
    directions: Mapping[str, Vector] = field(default_factory=dict)
    parsed: bool = False
    edges: tuple[SceneEdge, ...] = ()
    doubt: str | None = field(default=None, compare=False, repr=False)
    image_size: tuple[float, float] | None = field(default=None, compare=False, repr=False)
    id: str | None = field(default=None, compare=False, repr=False)

    def __post_init__(self) -> None:
        count = len(self.objects)
        check_size(count)
        numbers = set(range(count))
        for relation, related in self.relationships.items():
            if len(related) != count:
                raise SceneError(f"the relation {relation!r} has {len(related)} lists for {count} objects")
            for index, others in enumerate(related):
                if index in others or not numbers.issuperset(others):
                    raise SceneError(
                        f"the relation {relation!r} of object {index} must list other objects "
                        f"from 0 to {count - 1}, but lists {list(others)}"
                    )
        if self.edges:
            object.__setattr__(self, "edges", tuple(_edge(edge, numbers) for edge in self.edges))

    @property
    def name(self) -> str | None:
        """The image's file name, or else the scene's id."""
        return self.image_filename or self.id

    @cached_property
    def is_open(self) -> bool:
        return bool(self.edges) or any(item.labels is not None for item in self.objects)

    @cached_property
    def setting(self) -> int | None:
        """The index of the entry that holds the weather and the location. It does not count as an object."""
        return next((index for index, item in enumerate(self.objects) if item.is_setting), None)

    def lacks(self, name: str) -> None:
        """Raise `SceneError` for a missing attribute or relation, unless the scene is open or empty."""
        if self.objects and not self.is_open:
            raise SceneError(f"the program asks about {name!r}, which the scene does not have")

    def related(self, relation: str, reference: int) -> list[int]:
        """The objects that are ``relation`` of ``reference``."""
        if relation in self.relationships:
            subjects = [*{*self.relationships[relation][reference]}]
        else:
            self.lacks(relation)
            subjects = []
        for edge in self.edges:
            leads_here = edge.reference == reference and edge.label == relation
            if leads_here and edge.probability > LIKELY and edge.subject not in subjects:
                subjects.append(edge.subject)
        subjects.sort()
        return subjects

    def edges_that(self, fits: Callable[[str], bool]) -> Iterator[SceneEdge]:
        """Yield the edges whose label ``fits``, however unlikely. ``relationships`` count as certain."""
        yield from (edge for edge in self.edges if fits(edge.label))
        for relation in filter(fits, self.relationships):
            for reference, subjects in enumerate(self.relationships[relation]):
                yield from (SceneEdge(subject, relation, reference) for subject in subjects)

    @cached_property
    def columns(self) -> dict[str, tuple[str, ...]]:
        """Attribute → each object's value, for the attributes that all objects have."""
        if not self.objects:
            return defaultdict(tuple)
        return {
            name: tuple(item.attributes[name] for item in self.objects)
            for name in self.objects[0].attributes
            if all(name in item.attributes for item in self.objects)
        }

    def describe(self, index: int) -> str:
        """Describe an object by number, words and any informative id: ``#1 red cube (id 4711)``."""
        item = self.objects[index]
        says_more = item.id not in (None, str(index), item.attributes.get("name"))
        return f"#{index} {item}" + (f" (id {item.id})" if says_more else "")

    def listing(self) -> str:
        """The objects, one to a line."""
        return "\n".join(map(self.describe, range(len(self.objects)))) or "no objects"

    def _repr_html_(self) -> str:
        numbers = [f"#{index}" for index in range(len(self.objects))]
        if self.is_open:
            return html_table(("object", "labels"), zip(numbers, self.objects, strict=True))
        return html_table(("object", *self.columns), zip(numbers, *self.columns.values(), strict=True))


def as_labels(given: Any, attribute: str = "") -> tuple[Label, ...]:
    """Convert a word, several words, or a mapping of words to probabilities into labels."""
    # Most objects of a file have the same few labels as many others, and then share one tuple.
    if type(given) is tuple and len(given) <= _FEW_LABELS:
        try:
            return _remembered_labels(given, attribute)
        except TypeError:  # A label that is given as a list cannot be hashed.
            pass
    return _checked_labels(given, attribute)


def _checked_labels(given: Any, attribute: str) -> tuple[Label, ...]:
    items = given.items() if isinstance(given, Mapping) else [given] if isinstance(given, str) else given
    try:
        labels = [Label(item) if isinstance(item, str) else Label(*item) for item in items]
    except TypeError:
        raise SceneError("labels are words, or a mapping of words to their probabilities") from None
    likeliest: dict[tuple[str, str], float] = {}  # a detector may give one label twice
    for value, probability, own in labels:
        key = _word(value), own or attribute
        likeliest[key] = max(_probability(probability), likeliest.get(key, 0.0))
    return tuple(Label(value, probability, own) for (value, own), probability in likeliest.items())


_remembered_labels = lru_cache(maxsize=2**14)(_checked_labels)


def _edge(given: Sequence[Any], objects: Container[int]) -> SceneEdge:
    try:
        subject, label, reference, probability = SceneEdge(*given)
        subject, reference = operator.index(subject), operator.index(reference)
    except TypeError:
        raise SceneError(f"an edge is (subject, label, reference, probability), not {given!r}") from None
    if subject == reference or subject not in objects or reference not in objects:
        raise SceneError(f"the edge {subject} {label!r} {reference} must join two objects of the scene")
    return SceneEdge(subject, _word(label), reference, _probability(probability))


def _word(label: object) -> str:
    """Normalise a label as programs spell it, and intern it so that equal labels share one string."""
    if not isinstance(label, str) or not label.strip():
        raise SceneError(f"a label is a word or a phrase, not {label!r}")
    return _spelt(label)


@lru_cache(maxsize=2**14)
def _spelt(label: str) -> str:
    return sys.intern(" ".join(label.lower().split()))


def _probability(number: Any) -> float:
    if not isinstance(number, float | Real) or not 0 <= float(number) <= 1:
        raise SceneError(f"a probability is a number from 0 to 1, not {number!r}")
    return float(number)


def check_size(count: int) -> None:
    if count > MAX_OBJECTS:
        raise SceneError(f"a scene holds at most {MAX_OBJECTS} objects, but this one has {count}")


def spatial_relationships(
    positions: Sequence[Vector], directions: Mapping[str, Vector], margin: float
) -> dict[str, tuple[tuple[int, ...], ...]]:
    """CLEVR's rule: ``j`` is ``r`` of ``i`` if it lies over ``margin`` further along ``directions[r]``."""
    check_size(len(positions))
    relationships = {}
    for relation, (dx, dy, dz) in directions.items():
        along = [x * dx + y * dy + z * dz for x, y, z in positions]
        relationships[relation] = tuple(
            tuple(j for j, there in enumerate(along) if j != i and there - here > margin)
            for i, here in enumerate(along)
        )
    return relationships
