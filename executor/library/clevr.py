"""CLEVR's operations. A set is a sorted list of object numbers, and an object is its number."""

from typing import TYPE_CHECKING, Any

from executor.engine import instructions
from executor.engine.instructions import Kernel
from executor.scene import Scene
from programs.catalogue import Function
from programs.operations import ARGUMENT, BOOLEAN, INTEGER, OBJECT, SET, operation

if TYPE_CHECKING:
    from numpy import ndarray

    from executor.engine.masks import PackedScenes

Objects = list[int]


@operation((), SET, kernel=Kernel(instructions.SCENE))
def scene_(scene: Scene, step: Function) -> Objects:
    return list(range(len(scene.objects)))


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
    column, wanted, kept = scene.columns.get(step.attribute), step.covered, []
    if column is not None:
        for i in objects:  # on so few objects, a loop is quicker than a comprehension
            if column[i] in wanted:
                kept.append(i)
        return kept
    if step.attribute:
        scene.lacks(step.attribute)
    for i in objects:
        for label in scene.objects[i].holding:
            if label.value in wanted and (not step.attribute or label.attribute in ("", step.attribute)):
                kept.append(i)
                break
    return kept


def _query_column(scenes: "PackedScenes", step: Function) -> "ndarray":
    return scenes.answer_codes(step.attribute)


@operation((OBJECT,), ARGUMENT, "attribute", Kernel(instructions.LOOK_UP, _query_column))
def query(scene: Scene, step: Function, item: int) -> str | None:
    if step.attribute in scene.columns:
        return scene.columns[step.attribute][item]
    scene.lacks(step.attribute)
    return scene.objects[item].value_of(step.attribute, step.covered)


def _same_column(scenes: "PackedScenes", step: Function) -> "ndarray":
    return scenes.alike(step.attribute)


@operation((OBJECT,), SET, "attribute", Kernel(instructions.LOOK_UP, _same_column))
def same(scene: Scene, step: Function, reference: int) -> Objects | None:
    column = scene.columns.get(step.attribute) or [query(scene, step, i) for i in range(len(scene.objects))]
    wanted = column[reference]
    if wanted is None:
        return None
    return [i for i, value in enumerate(column) if value == wanted and i != reference]
