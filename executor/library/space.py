"""Order, distance and occlusion. If two objects tie for a rank, neither gets it.

The measures come from positions on the ground, or from boxes. An object that has no box is skipped.
"""

import math
from collections import defaultdict
from collections.abc import Callable, Mapping
from itertools import combinations
from statistics import fmean

from executor.box_layout import BoxLayout
from executor.layout import Layout, layout_of
from executor.library.clevr import Objects
from executor.library.definition import operation
from executor.library.edge_labels import says_around, says_at, says_near
from executor.library.gqa import commonest_word
from executor.scene import LIKELY, Scene
from programs.catalogue import Function
from programs.operations import BOOLEAN, INTEGER, OBJECT, SET, WORD

EXACT = ("larger", "smaller", "relate_all")  # the others measure what people judge by eye
_HIDDEN = 0.1  # the fraction of its width, or of its box, above which an object counts as hidden
_WIDE_ANGLE = math.cos(math.radians(105))
_OFF_COURSE = 1.5  # the cost of a sideways step, relative to a step in the direction


def _located(layout: Layout | BoxLayout, objects: Objects) -> Objects:
    return sorted(set(objects).intersection(layout.located))


def _scores(layout: Layout | BoxLayout, order: str, objects: Objects) -> dict[int, float]:
    """Score located objects for an order. The first in the order scores highest."""
    everything = layout.located
    if order not in ("hidden", "alone", "middle") or order in layout.scene.relationships:
        scores = layout.scores(order)
        return {item: scores[item] for item in objects}
    if order == "hidden":
        return {item: max(layout.cover(item, other) for other in everything) for item in objects}
    if order == "alone":
        return {i: min((layout.gap(i, j) for j in everything if j != i), default=0) for i in objects}
    if 2 < len(objects) < len(everything):  # "the middle cube" is amid the cubes
        return {item: -sum(layout.distance(item, other) for other in objects) for item in objects}
    return {item: -math.hypot(*layout.centres[item]) for item in objects}


def _leading(scores: Mapping[int, float], amount: int) -> Objects | None:
    """Return the ``amount`` best objects, best first, or None if the last one ties with the next."""
    ranked = sorted(scores, key=scores.__getitem__, reverse=True)
    if not 0 < amount <= len(ranked):
        return None
    is_tied = amount < len(ranked) and scores[ranked[amount - 1]] == scores[ranked[amount]]
    return None if is_tied else ranked[:amount]


def _best(scores: Mapping[int, float]) -> int | None:
    return leading[0] if (leading := _leading(scores, 1)) else None


def _in_order(scene: Scene, order: str, objects: Objects) -> dict[int, float]:
    layout = layout_of(scene)
    return _scores(layout, order, _located(layout, objects))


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
def larger(scene: Scene, step: Function, reference: int) -> Objects | None:
    sizes = layout_of(scene).sizes
    return [item for item in sizes if sizes[item] > sizes[reference]] if reference in sizes else None


@operation((OBJECT,), SET)
def smaller(scene: Scene, step: Function, reference: int) -> Objects | None:
    sizes = layout_of(scene).sizes
    return [item for item in sizes if sizes[item] < sizes[reference]] if reference in sizes else None


@operation((SET,), SET, "relation")
def relate_all(scene: Scene, step: Function, references: Objects) -> Objects | None:
    if not references:
        return None
    return sorted(set.intersection(*(set(scene.related(step.value, item)) for item in references)))


@operation((SET,), SET, "relation")
def side(scene: Scene, step: Function, objects: Objects) -> Objects:
    """The objects of the set that are in that half of the scene."""
    return sorted(set(objects).intersection(layout_of(scene).half(step.value)))


@operation((SET, OBJECT), OBJECT, "relation")
def directly(scene: Scene, step: Function, objects: Objects, reference: int) -> int | None:
    """The first that one meets on going from ``reference`` in the direction."""
    layout = layout_of(scene)
    if reference not in layout.located:
        return None
    along, scores = layout.along(step.value), {}
    for item in set(objects).intersection(layout.beyond(step.value, reference)):
        ahead = along[item] - along[reference]
        aside = math.sqrt(max(layout.distance(item, reference) ** 2 - ahead**2, 0))
        scores[item] = -math.hypot(ahead, _OFF_COURSE * aside)
    return _best(scores)


def _distances(scene: Scene, objects: Objects, references: Objects) -> dict[int, float]:
    layout = layout_of(scene)
    references = _located(layout, references)
    others = [item for item in _located(layout, objects) if references and item not in references]
    return {item: sum(layout.distance(item, reference) for reference in references) for item in others}


@operation((SET, SET), OBJECT)
def nearest(scene: Scene, step: Function, objects: Objects, references: Objects) -> int | None:
    """The object with the least total distance to ``references``, which are themselves excluded."""
    return _best({item: -length for item, length in _distances(scene, objects, references).items()})


@operation((SET, SET), OBJECT)
def farthest(scene: Scene, step: Function, objects: Objects, references: Objects) -> int | None:
    return _best(_distances(scene, objects, references))


@operation((OBJECT, OBJECT, OBJECT), BOOLEAN)
def closer(scene: Scene, step: Function, item: int, reference: int, rival: int) -> bool | None:
    """Whether ``item`` is closer to ``reference`` than ``rival`` is."""
    layout = layout_of(scene)
    if not {item, reference, rival}.issubset(layout.located):
        return None
    return layout.distance(item, reference) < layout.distance(rival, reference)


def _paired(layout: Layout | BoxLayout, references: Objects, fit: Callable[[int, int], bool]) -> Objects:
    """The objects that ``fit`` another that is among ``references``."""
    references = _located(layout, references)
    return [i for i in layout.located if any(j != i and fit(i, j) for j in references)]


def _stated_neighbours(scene: Scene, references: Objects) -> set[tuple[int, int]]:
    """Return the (reference, object) pairs that an edge in either direction says are near."""
    edges = [edge for edge in scene.edges_that(says_near) if edge.probability > LIKELY]
    pairs = {(edge.subject, edge.reference) for edge in edges}
    pairs |= {(second, first) for first, second in pairs}
    return {(reference, other) for reference, other in pairs if reference in references}


@operation((SET,), SET)
def near(scene: Scene, step: Function, references: Objects) -> Objects:
    """The objects near a reference: by its own edges if it has any, and otherwise by distance."""
    layout, stated = layout_of(scene), _stated_neighbours(scene, references)
    found = {other for _, other in stated}
    if found and isinstance(layout, Layout) and not layout.is_placed:  # the edges are all that is known
        return sorted(found)
    unstated = sorted(set(references).difference(reference for reference, _ in stated))
    return sorted(found.union(_paired(layout, unstated, layout.are_near)))


@operation((SET,), SET)
def touching(scene: Scene, step: Function, references: Objects) -> Objects:
    layout = layout_of(scene)
    return _paired(layout, references, layout.are_touching)


@operation((SET,), SET)
def together(scene: Scene, step: Function, objects: Objects) -> Objects:
    """The objects that are near another object of the set."""
    return sorted(set(objects).intersection(near(scene, step, objects)))


@operation((SET,), SET)
def between(scene: Scene, step: Function, ends: Objects) -> Objects | None:
    """The objects from which two of ``ends`` lie in nearly opposite directions."""
    layout = layout_of(scene)
    ends, distance = _located(layout, ends), layout.distance
    if len(ends) < 2:
        return None

    def is_between(item: int, one: int, other: int) -> bool:
        a, b, c = distance(item, one), distance(item, other), distance(one, other)
        return a**2 + b**2 - c**2 < 2 * a * b * _WIDE_ANGLE  # the law of cosines

    others = [item for item in layout.located if item not in ends]
    return [item for item in others if any(is_between(item, *two) for two in combinations(ends, 2))]


@operation((SET,), SET)
def hidden_by(scene: Scene, step: Function, references: Objects) -> Objects:
    """The objects that one of ``references`` partly hides."""
    layout = layout_of(scene)
    return _paired(layout, references, lambda item, reference: layout.cover(item, reference) > _HIDDEN)


@operation((SET,), SET)
def hiding(scene: Scene, step: Function, references: Objects) -> Objects:
    layout = layout_of(scene)
    return _paired(layout, references, lambda item, reference: layout.cover(reference, item) > _HIDDEN)


@operation((SET,), WORD)
def where(scene: Scene, step: Function, objects: Objects) -> str | None:
    """What the objects are on, in or at; else what they are near or under; else their third of the picture.

    Objects in different places give a list.
    """
    leaving = [edge for edge in scene.edges if edge.subject in objects and edge.probability > LIKELY]
    supports = {(edge.subject, edge.reference) for edge in leaving if says_at(edge.label)}
    landmarks = {(edge.subject, edge.reference) for edge in leaving if says_around(edge.label)}
    for pairs in (supports, landmarks | _stated_neighbours(scene, objects)):
        places = defaultdict(list)
        for item, place in pairs:
            if place not in objects:
                places[item].append(scene.objects[place].value_of("name") or str(scene.objects[place]))
        if places:
            return ", ".join(sorted({commonest_word(names) or "" for names in places.values()}))
    return _third_of_picture(layout_of(scene), objects)


def _third_of_picture(layout: Layout | BoxLayout, objects: Objects) -> str | None:
    if not (objects := _located(layout, objects)):
        return None
    across = fmean(map(layout.across, objects))
    if abs(across) <= 1 / 3:
        return "middle"
    return "left" if across < 0 else "right"
