"""CLEVR's operations. A set is a sorted list of object numbers, and an object is its number."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from executor.engine import instructions
from executor.engine.instructions import Kernel
from executor.library.definition import operation
from executor.scene import MAX_OBJECTS, Label, Scene, SceneObject
from programs.catalogue import Function
from programs.operations import ARGUMENT, BOOLEAN, INTEGER, OBJECT, SET

if TYPE_CHECKING:
    from numpy import ndarray

    from executor.engine.masks import PackedScenes

Objects = list[int]
_NUMBERS = list(range(MAX_OBJECTS))  # slicing this is quicker than counting


@operation((), SET, kernel=Kernel(instructions.SCENE))
def scene_(scene: Scene, step: Function) -> Objects:
    return _NUMBERS[: len(scene.objects)]


@operation((SET,), OBJECT, kernel=Kernel(instructions.UNIQUE))
def unique(scene: Scene, step: Function, objects: Objects) -> int | None:
    return objects[0] if len(objects) == 1 else None


@operation((SET, SET), SET, kernel=Kernel(instructions.UNION), symmetric=True)
def union(scene: Scene, step: Function, first: Objects, second: Objects) -> Objects:
    return sorted({*first, *second})


@operation((SET, SET), SET, kernel=Kernel(instructions.INTERSECT), symmetric=True)
def intersect(scene: Scene, step: Function, first: Objects, second: Objects) -> Objects:
    return sorted(set(first).intersection(second))


@operation((SET,), INTEGER, kernel=Kernel(instructions.COUNT))
def count(scene: Scene, step: Function, objects: Objects) -> int:
    return len(objects)


@operation((SET,), BOOLEAN, kernel=Kernel(instructions.EXIST))
def exist(scene: Scene, step: Function, objects: Objects) -> bool:
    return len(objects) > 0


@operation((INTEGER, INTEGER), BOOLEAN, kernel=Kernel(instructions.LESS_THAN))
def less_than(scene: Scene, step: Function, first: int, second: int) -> bool:
    return first < second


@operation((INTEGER, INTEGER), BOOLEAN, kernel=Kernel(instructions.GREATER_THAN))
def greater_than(scene: Scene, step: Function, first: int, second: int) -> bool:
    return first > second


@operation((ARGUMENT, ARGUMENT), BOOLEAN, "type", Kernel(instructions.EQUAL), symmetric=True)
def equal(scene: Scene, step: Function, first: Any, second: Any) -> bool:
    return first == second


def _relate_column(scenes: "PackedScenes", step: Function) -> "ndarray":
    return scenes.related(step.value)


@operation((OBJECT,), SET, "relation", Kernel(instructions.LOOK_UP, _relate_column))
def relate(scene: Scene, step: Function, reference: int) -> Objects:
    return scene.related(step.value, reference)


def _filter_column(scenes: "PackedScenes", step: Function) -> "ndarray":
    return scenes.having(step.covered)


@operation((SET,), SET, "label", Kernel(instructions.FILTER, _filter_column))
def filter_(scene: Scene, step: Function, objects: Objects) -> Objects:
    column = scene.columns.get(step.attribute)
    if column is None or step.covers_several:
        return _labelled(scene, step, objects)
    wanted, kept = step.value, []
    for i in objects:  # on so few objects, a loop is quicker than a comprehension
        if column[i] == wanted:
            kept.append(i)
    return kept


def _labelled(scene: Scene, step: Function, objects: Objects) -> Objects:
    """The general case of a filter: a class, or any labels."""
    if step.attribute and step.attribute not in scene.columns:
        scene.lacks(step.attribute)

    items = scene.objects
    return [i for i in objects if any(is_filtered(items[i], label, step) for label in items[i].holding)]


def is_filtered(item: SceneObject, label: Label, step: Function) -> bool:
    return label.value in step.covered and (not step.attribute or item.may_give(label, step.attribute))


def _query_column(scenes: "PackedScenes", step: Function) -> "ndarray":
    return scenes.answer_codes(step.attribute)


@operation((OBJECT,), ARGUMENT, "attribute", Kernel(instructions.LOOK_UP, _query_column))
def query(scene: Scene, step: Function, item: int) -> str | None:
    if column := scene.columns.get(step.attribute):
        return column[item]
    scene.lacks(step.attribute)
    return scene.objects[item].value_of(step.attribute, step.covered)


def values_of(scene: Scene, step: Function, objects: Iterable[int]) -> dict[int, set[str]]:
    """Return the values of the step's attribute for each object that has any. An object may have several."""
    if column := scene.columns.get(step.attribute):
        return {item: {column[item]} for item in objects}
    values = {}
    for item in objects:
        scene.lacks(step.attribute)
        if own := scene.objects[item].values_of(step.attribute, step.covered):
            values[item] = set(own)
    return values


def _sharing_a_value(scene: Scene, step: Function, reference: int) -> Objects | None:
    """The general case of `same`."""
    values = values_of(scene, step, range(len(scene.objects)))
    if reference not in values:
        return None
    return [item for item, own in values.items() if item != reference and own & values[reference]]


def _same_column(scenes: "PackedScenes", step: Function) -> "ndarray":
    return scenes.alike(step.attribute)


@operation((OBJECT,), SET, "attribute", Kernel(instructions.LOOK_UP, _same_column))
def same(scene: Scene, step: Function, reference: int) -> Objects | None:
    column = scene.columns.get(step.attribute)
    if not column:
        return _sharing_a_value(scene, step, reference)
    wanted, alike = column[reference], []
    for i, value in enumerate(column):
        if value == wanted and i != reference:
            alike.append(i)
    return alike
