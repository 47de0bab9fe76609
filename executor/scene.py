"""Scenes: objects, and the spatial relations between them."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from executor.notebook import html_table
from programs.errors import InputError
from programs.geometry import Vector

MAX_OBJECTS = 1000

Relationships = Mapping[str, Sequence[Sequence[int]]]


class SceneError(InputError):
    """A scene is inconsistent, or lacks what a program asks about."""


@dataclass(frozen=True, slots=True)
class SceneObject:
    """One object. Only its attributes are needed to run programs."""

    attributes: Mapping[str, str]  # in the world's order, so that the values read as a phrase
    position: Vector | None = None  # CLEVR's 3d_coords
    pixel_coords: Vector | None = None  # x, y, depth
    rotation: float | None = None
    box: tuple[float, float, float, float] | None = None  # left, top, right, bottom, in pixels
    confidence: float | None = None  # set by an image parser

    def __str__(self) -> str:
        return " ".join(self.attributes.values())


@dataclass(frozen=True)
class Scene:
    """``relationships[r][i]`` lists the objects that are ``r`` of object ``i``.

    ``parsed`` marks a scene that a model read from an image, as against a gold one.
    """

    objects: tuple[SceneObject, ...]
    relationships: Relationships
    image_index: int | None = None
    image_filename: str | None = None
    split: str | None = None
    directions: Mapping[str, Vector] = field(default_factory=dict)
    parsed: bool = False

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
        """An object by number and description: ``#1 small red metal cube``."""
        return f"#{index} {self.objects[index]}"

    def listing(self) -> str:
        """The objects, one to a line."""
        return "\n".join(map(self.describe, range(len(self.objects)))) or "no objects"

    def _repr_html_(self) -> str:
        numbers = [f"#{index}" for index in range(len(self.objects))]
        return html_table(("object", *self.columns), zip(numbers, *self.columns.values(), strict=True))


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
