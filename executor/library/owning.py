"""What belongs to what: the man's shirt, and the shelf that holds the most boxes."""

from collections import Counter, defaultdict
from collections.abc import Iterator

from executor.box_layout import BoxLayout
from executor.library.clevr import Objects, values_of
from executor.library.definition import operation
from executor.library.edge_labels import says_belongs, says_has
from executor.scene import LIKELY, Scene
from programs.catalogue import Function
from programs.operations import INTEGER, SET


def ownerships(scene: Scene) -> Iterator[tuple[int, int, float]]:
    """Yield (owner, thing, probability) for each edge that expresses ownership."""
    for edge in scene.edges_that(says_has):
        yield edge.subject, edge.reference, edge.probability
    for edge in scene.edges_that(says_belongs):
        yield edge.reference, edge.subject, edge.probability


def _pairs(scene: Scene) -> set[tuple[int, int]]:
    """Return the likely (owner, thing) pairs."""
    return {(owner, thing) for owner, thing, probability in ownerships(scene) if probability > LIKELY}


def _amounts(scene: Scene, things: Objects) -> list[int]:
    """For each object, how many of the things belong to it."""
    counts = Counter(owner for owner, thing in _pairs(scene) if thing in things)
    return [counts[item] for item in range(len(scene.objects))]


def _only_one_with(amount: int, amounts: list[int], owners: Objects) -> Objects | None:
    fitting = [owner for owner in owners if amounts[owner] == amount]
    return fitting if len(fitting) == 1 else None


@operation((SET,), SET)
def belonging_to(scene: Scene, step: Function, owners: Objects) -> Objects:
    """What these owners have, wear, hold or contain, and what is on them or in them."""
    return sorted({thing for owner, thing in _pairs(scene) if owner in owners})


@operation((SET,), SET, only_open=True)
def enclosed_by(scene: Scene, step: Function, owners: Objects) -> Objects:
    """What lies inside one of these owners' boxes. Graphs often lack the edge to a person's hair or shirt.

    A thing is left out if an edge assigns it to another object that does not belong to that owner.
    """
    layout, pairs, found = BoxLayout(scene), _pairs(scene), set()
    for owner in set(owners).intersection(layout.located):
        inside = {item for item in layout.located if layout.encloses(owner, item)}
        found |= inside - {thing for other, thing in pairs if other != owner and (owner, other) not in pairs}
    return sorted(found)


@operation((SET,), SET)
def owners_of(scene: Scene, step: Function, things: Objects) -> Objects:
    return sorted({owner for owner, thing in _pairs(scene) if thing in things})


@operation((SET, SET), SET)
def with_most(scene: Scene, step: Function, owners: Objects, things: Objects) -> Objects | None:
    """The owner to which most of the things belong. It fails at a tie, and if none has any."""
    amounts = _amounts(scene, things)
    most = max((amounts[owner] for owner in owners), default=0)
    return _only_one_with(most, amounts, owners) if most else None


@operation((SET, SET), SET)
def with_fewest(scene: Scene, step: Function, owners: Objects, things: Objects) -> Objects | None:
    """The owner to which the fewest of the things belong, which may be none. It fails at a tie."""
    amounts = _amounts(scene, things)
    fewest = min((amounts[owner] for owner in owners), default=0)
    return _only_one_with(fewest, amounts, owners)


@operation((INTEGER, SET), SET)
def with_at_least(scene: Scene, step: Function, amount: int, things: Objects) -> Objects:
    """The objects to which at least so many of the things belong."""
    return [item for item, own in enumerate(_amounts(scene, things)) if own >= amount]


@operation((INTEGER, SET), SET)
def with_at_most(scene: Scene, step: Function, amount: int, things: Objects) -> Objects:
    return [item for item, own in enumerate(_amounts(scene, things)) if own <= amount]


@operation((INTEGER, SET), SET)
def with_exactly(scene: Scene, step: Function, amount: int, things: Objects) -> Objects:
    return [item for item, own in enumerate(_amounts(scene, things)) if own == amount]


@operation((INTEGER, SET), SET, "attribute")
def with_distinct(scene: Scene, step: Function, amount: int, things: Objects) -> Objects:
    """The objects whose ``things`` have exactly so many values: "a shelf with cups of two colors"."""
    values = values_of(scene, step, things)
    owned: dict[int, set[str]] = defaultdict(set)
    for owner, thing in _pairs(scene):
        owned[owner].update(values.get(thing, ()))
    return [item for item in range(len(scene.objects)) if len(owned[item]) == amount]
