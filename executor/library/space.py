"""Order, distance and what hides what. Of two objects that tie for a place, neither has it."""

import math
from collections.abc import Mapping
from itertools import combinations

from executor.layout import Layout
from executor.library.clevr import Objects
from executor.scene import Scene
from programs.catalogue import Function
from programs.operations import BOOLEAN, INTEGER, OBJECT, ORDERS, SET, operation

EXACT = ("larger", "smaller", "relate_all")  # the others measure what people judge by eye
# Gaps along the ground, where a large object is 1.4 wide.
_NEAR, _TOUCHING = 1.1, 0.05
_HIDDEN = 0.1  # of its width
_WIDE_ANGLE = math.cos(math.radians(105))
_OFF_COURSE = 1.5  # how much more a step aside counts than a step in the direction


def _everything(scene: Scene) -> range:
    return range(len(scene.objects))


def _scores(scene: Scene, order: str) -> list[float]:
    """The highest comes first."""
    layout, objects = Layout(scene), _everything(scene)
    if order not in ORDERS or order in scene.relationships:
        return _along(layout, order)
    if order == "hidden":
        return [max(layout.cover(item, other) for other in objects) for item in objects]
    if order == "alone":
        return [min((layout.gap(i, j) for j in objects if j != i), default=0) for i in objects]
    if order == "middle":
        return [-math.hypot(*centre) for centre in layout.centres]
    # An object's size decides. Among those of one size, it is how large they look.
    looks = layout.extents if layout.is_placed else [0.0] * len(objects)
    sign = 1 if order == "large" else -1
    return [sign * (10 * radius + look) for radius, look in zip(layout.radii, looks, strict=True)]


def _along(layout: Layout, relation: str) -> list[float]:
    """Left and right are as in the picture. Without positions, the relationships give the order."""
    if not (layout.is_placed and layout.direction(relation)):
        objects = _everything(layout.scene)
        related = [layout.scene.related(relation, item) for item in objects]
        return [sum(item in others for others in related) - len(related[item]) for item in objects]
    if relation in ("left", "right"):
        return [x if relation == "right" else -x for x, _ in layout.centres]
    return layout.along(relation)


def _leading(scores: Mapping[int, float], amount: int) -> Objects | None:
    """So many objects, the best first, unless the next is as good as the last."""
    ranked = sorted(scores, key=scores.__getitem__, reverse=True)
    if not 0 < amount <= len(ranked):
        return None
    is_tied = amount < len(ranked) and scores[ranked[amount - 1]] == scores[ranked[amount]]
    return None if is_tied else ranked[:amount]


def _best(scores: Mapping[int, float]) -> int | None:
    return leading[0] if (leading := _leading(scores, 1)) else None


def _in_order(scene: Scene, order: str, objects: Objects) -> dict[int, float]:
    scores = _scores(scene, order)
    if order == "middle" and 2 < len(objects) < len(scores):  # "the middle cube" is amid the cubes
        layout = Layout(scene)
        return {item: -sum(layout.distance(item, other) for other in objects) for item in objects}
    return {item: scores[item] for item in objects}


@operation((SET,), OBJECT, "order")
def extreme(scene: Scene, step: Function, objects: Objects) -> int | None:
    """``extreme[left]`` is the leftmost, and ``extreme[large]`` the largest."""
    return _best(_in_order(scene, step.value, objects))


@operation((INTEGER, SET), SET, "order")
def first(scene: Scene, step: Function, amount: int, objects: Objects) -> Objects | None:
    leading = _leading(_in_order(scene, step.value, objects), amount)
    return leading and sorted(leading)


@operation((INTEGER, SET), OBJECT, "order")
def nth(scene: Scene, step: Function, place: int, objects: Objects) -> int | None:
    scores = _in_order(scene, step.value, objects)
    leading = _leading(scores, place)
    return leading[-1] if leading and (place == 1 or _leading(scores, place - 1)) else None


@operation((OBJECT,), SET)
def larger(scene: Scene, step: Function, reference: int) -> Objects:
    radii = Layout(scene).radii
    return [item for item, radius in enumerate(radii) if radius > radii[reference]]


@operation((OBJECT,), SET)
def smaller(scene: Scene, step: Function, reference: int) -> Objects:
    radii = Layout(scene).radii
    return [item for item, radius in enumerate(radii) if radius < radii[reference]]


@operation((SET,), SET, "relation")
def relate_all(scene: Scene, step: Function, references: Objects) -> Objects | None:
    if not references:
        return None
    return sorted(set.intersection(*(set(scene.related(step.value, item)) for item in references)))


@operation((SET,), SET, "relation")
def side(scene: Scene, step: Function, objects: Objects) -> Objects:
    """Those in that half of the scene."""
    along = Layout(scene).along(step.value)
    return [item for item in objects if along[item] > 0]


@operation((SET, OBJECT), OBJECT, "relation")
def directly(scene: Scene, step: Function, objects: Objects, reference: int) -> int | None:
    """The first that one meets on going from ``reference`` in the direction."""
    layout = Layout(scene)
    along, scores = layout.along(step.value), {}
    for item in set(objects).intersection(scene.related(step.value, reference)):
        ahead = along[item] - along[reference]
        aside = math.sqrt(max(layout.distance(item, reference) ** 2 - ahead**2, 0))
        scores[item] = -math.hypot(ahead, _OFF_COURSE * aside)
    return _best(scores)


def _distances(scene: Scene, objects: Objects, references: Objects) -> dict[int, float]:
    layout = Layout(scene)
    others = [item for item in objects if references and item not in references]
    return {item: sum(layout.distance(item, reference) for reference in references) for item in others}


@operation((SET, SET), OBJECT)
def nearest(scene: Scene, step: Function, objects: Objects, references: Objects) -> int | None:
    """By the sum of its distances to ``references``, which is not one of them."""
    return _best({item: -length for item, length in _distances(scene, objects, references).items()})


@operation((SET, SET), OBJECT)
def farthest(scene: Scene, step: Function, objects: Objects, references: Objects) -> int | None:
    return _best(_distances(scene, objects, references))


@operation((OBJECT, OBJECT, OBJECT), BOOLEAN)
def closer(scene: Scene, step: Function, item: int, reference: int, rival: int) -> bool:
    """Whether ``item`` is closer to ``reference`` than ``rival`` is."""
    layout = Layout(scene)
    return layout.distance(item, reference) < layout.distance(rival, reference)


def _within(scene: Scene, references: Objects, gap: float) -> Objects:
    layout = Layout(scene)
    return [i for i in _everything(scene) if any(j != i and layout.gap(i, j) < gap for j in references)]


@operation((SET,), SET)
def near(scene: Scene, step: Function, references: Objects) -> Objects:
    return _within(scene, references, _NEAR)


@operation((SET,), SET)
def touching(scene: Scene, step: Function, references: Objects) -> Objects:
    return _within(scene, references, _TOUCHING)


@operation((SET,), SET)
def together(scene: Scene, step: Function, objects: Objects) -> Objects:
    """Those that are near another of them."""
    return sorted(set(objects).intersection(_within(scene, objects, _NEAR)))


@operation((SET,), SET)
def between(scene: Scene, step: Function, ends: Objects) -> Objects | None:
    """The objects from which two of ``ends`` lie in nearly opposite directions."""
    if len(ends) < 2:
        return None
    distance = Layout(scene).distance

    def is_between(item: int, one: int, other: int) -> bool:
        a, b, c = distance(item, one), distance(item, other), distance(one, other)
        return a**2 + b**2 - c**2 < 2 * a * b * _WIDE_ANGLE  # the law of cosines

    others = [item for item in _everything(scene) if item not in ends]
    return [item for item in others if any(is_between(item, *two) for two in combinations(ends, 2))]


@operation((SET,), SET)
def hidden_by(scene: Scene, step: Function, references: Objects) -> Objects:
    """The objects that one of ``references`` partly hides."""
    layout = Layout(scene)
    return [i for i in _everything(scene) if any(layout.cover(i, j) > _HIDDEN for j in references)]


@operation((SET,), SET)
def hiding(scene: Scene, step: Function, references: Objects) -> Objects:
    layout = Layout(scene)
    return [i for i in _everything(scene) if any(layout.cover(j, i) > _HIDDEN for j in references)]
