"""Connectives, quantifiers, and what objects have in common."""

from collections import Counter

from executor.library.clevr import Objects, query
from executor.scene import Scene
from programs.catalogue import Function
from programs.operations import ARGUMENT, BOOLEAN, OBJECT, SET, WORD, operation


@operation((BOOLEAN, BOOLEAN), BOOLEAN, symmetric=True)
def and_(scene: Scene, step: Function, first: bool, second: bool) -> bool:
    return first and second


@operation((BOOLEAN, BOOLEAN), BOOLEAN, symmetric=True)
def or_(scene: Scene, step: Function, first: bool, second: bool) -> bool:
    return first or second


@operation((BOOLEAN,), BOOLEAN)
def not_(scene: Scene, step: Function, truth: bool) -> bool:
    return not truth


@operation((SET, SET), SET)
def without(scene: Scene, step: Function, objects: Objects, unwanted: Objects) -> Objects:
    return sorted(set(objects).difference(unwanted))


@operation((OBJECT,), SET)
def just(scene: Scene, step: Function, item: int) -> Objects:
    return [item]


@operation((OBJECT, OBJECT), SET, symmetric=True)
def pair(scene: Scene, step: Function, first: int, second: int) -> Objects:
    return sorted({first, second})


@operation((OBJECT, SET), BOOLEAN)
def among(scene: Scene, step: Function, item: int, objects: Objects) -> bool:
    return item in objects


@operation((SET, SET), BOOLEAN)
def all_(scene: Scene, step: Function, objects: Objects, fitting: Objects) -> bool | None:
    """To ask about all the cubes takes for granted that there are some."""
    return set(objects) <= set(fitting) if objects else None


@operation((SET, SET), BOOLEAN)
def only(scene: Scene, step: Function, objects: Objects, fitting: Objects) -> bool | None:
    """They fit, and nothing else does."""
    return objects == fitting if objects else None


@operation((OBJECT, SET, SET), OBJECT)
def either(scene: Scene, step: Function, item: int, first: Objects, second: Objects) -> int | None:
    """The object of "Is it red or blue?", which has no answer if it is green."""
    return item if item in first or item in second else None


@operation((SET,), SET)
def foreign(scene: Scene, step: Function, objects: Objects) -> Objects:
    """The filter for a word that the world lacks, such as "wooden"."""
    return []


@operation((), BOOLEAN)
def unsayable(scene: Scene, step: Function) -> None:
    """What a model writes where no program asks the question."""


def values_of(scene: Scene, step: Function, objects: Objects) -> dict[int, str]:
    """Of the step's attribute, for the objects that have one."""
    return {item: value for item in objects if (value := query(scene, step, item)) is not None}


@operation((SET,), ARGUMENT, "attribute")
def shared(scene: Scene, step: Function, objects: Objects) -> str | None:
    values = set(values_of(scene, step, objects).values())
    return values.pop() if len(values) == 1 else None


@operation((SET,), BOOLEAN, "attribute")
def all_same(scene: Scene, step: Function, objects: Objects) -> bool | None:
    values = set(values_of(scene, step, objects).values())
    return len(values) == 1 if values else None


@operation((SET,), SET, "attribute")
def repeated(scene: Scene, step: Function, objects: Objects) -> Objects:
    """Those whose value another of them has too."""
    values = values_of(scene, step, objects)
    counts = Counter(values.values())
    return [item for item, value in values.items() if counts[value] > 1]


@operation((SET,), SET, "attribute")
def like(scene: Scene, step: Function, references: Objects) -> Objects:
    """The objects that have the value of another that is among ``references``."""
    wanted = values_of(scene, step, references)
    counts = Counter(wanted.values())
    values = values_of(scene, step, list(range(len(scene.objects))))
    return [item for item, value in values.items() if counts[value] > (item in wanted)]


@operation((OBJECT,), SET, "attribute")
def unlike(scene: Scene, step: Function, reference: int) -> Objects | None:
    values = values_of(scene, step, list(range(len(scene.objects))))
    if reference not in values:
        return None
    return [item for item, value in values.items() if value != values[reference]]


@operation((SET,), SET)
def identical(scene: Scene, step: Function, objects: Objects) -> Objects:
    """Those that another of them equals in every attribute."""
    looks = {item: frozenset(label.value for label in scene.objects[item].holding) for item in objects}
    counts = Counter(looks.values())
    return [item for item in objects if counts[looks[item]] > 1]


def _attributes(scene: Scene, objects: Objects, alike: bool) -> str | None:
    if len(objects) < 2 or not scene.columns:
        return None
    names = [
        name for name, column in scene.columns.items() if alike == (len({column[i] for i in objects}) == 1)
    ]
    return " and ".join(names) or "nothing"


@operation((SET,), WORD)
def alike_in(scene: Scene, step: Function, objects: Objects) -> str | None:
    """The attributes that they all share: "size and shape", or "nothing"."""
    return _attributes(scene, objects, alike=True)


@operation((SET,), WORD)
def differ_in(scene: Scene, step: Function, objects: Objects) -> str | None:
    return _attributes(scene, objects, alike=False)
