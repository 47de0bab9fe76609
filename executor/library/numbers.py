"""Numbers, arithmetic, proportions, and how often values occur."""

from collections.abc import Callable

from executor.library.clevr import Objects, values_of
from executor.library.definition import operation
from executor.library.logic import frequencies
from executor.scene import Scene
from programs.catalogue import Function
from programs.operations import BOOLEAN, INTEGER, SET


@operation((), INTEGER, "number")
def number(scene: Scene, step: Function) -> int:
    return int(step.value)


@operation((INTEGER, INTEGER), INTEGER, symmetric=True)
def add(scene: Scene, step: Function, first: int, second: int) -> int:
    return first + second


@operation((INTEGER, INTEGER), INTEGER)
def subtract(scene: Scene, step: Function, first: int, second: int) -> int | None:
    """The difference. Fails if it is negative, since "how many more" presupposes that it is not."""
    return first - second if first >= second else None


@operation((INTEGER, INTEGER), INTEGER, symmetric=True)
def difference(scene: Scene, step: Function, first: int, second: int) -> int:
    return abs(first - second)


@operation((INTEGER,), INTEGER, "number")
def times(scene: Scene, step: Function, factor: int) -> int:
    return int(step.value) * factor


@operation((INTEGER, INTEGER), BOOLEAN)
def at_least(scene: Scene, step: Function, first: int, second: int) -> bool:
    return first >= second


@operation((INTEGER, INTEGER), BOOLEAN)
def at_most(scene: Scene, step: Function, first: int, second: int) -> bool:
    return first <= second


@operation((INTEGER,), BOOLEAN)
def even(scene: Scene, step: Function, amount: int) -> bool:
    return amount % 2 == 0


@operation((INTEGER, SET), SET)
def exactly(scene: Scene, step: Function, amount: int, objects: Objects) -> Objects | None:
    """The set, if it has this size: the analogue of `unique` for "the three cubes" and "both cubes"."""
    return objects if len(objects) == amount else None


def _surplus(objects: Objects, fitting: Objects) -> int:
    """How many more of them fit than do not."""
    return 2 * len(set(objects).intersection(fitting)) - len(objects)


@operation((SET, SET), BOOLEAN)
def most(scene: Scene, step: Function, objects: Objects, fitting: Objects) -> bool | None:
    return _surplus(objects, fitting) > 0 if objects else None


@operation((SET, SET), BOOLEAN)
def half(scene: Scene, step: Function, objects: Objects, fitting: Objects) -> bool | None:
    return _surplus(objects, fitting) == 0 if objects else None


@operation((SET, SET), SET, symmetric=True)
def more(scene: Scene, step: Function, first: Objects, second: Objects) -> Objects | None:
    """Whichever set is the larger."""
    return None if len(first) == len(second) else max(first, second, key=len)


@operation((SET, SET), SET, symmetric=True)
def fewer(scene: Scene, step: Function, first: Objects, second: Objects) -> Objects | None:
    return None if len(first) == len(second) else min(first, second, key=len)


@operation((SET,), INTEGER, "attribute")
def distinct(scene: Scene, step: Function, objects: Objects) -> int:
    return len(frequencies(values_of(scene, step, objects)))


def _by_frequency(values: dict[int, set[str]], pick: Callable[..., int]) -> Objects:
    counts = frequencies(values)
    wanted = pick(counts.values(), default=0)
    return [item for item, own in values.items() if any(counts[value] == wanted for value in own)]


@operation((SET,), SET, "attribute")
def commonest(scene: Scene, step: Function, objects: Objects) -> Objects:
    """The objects that have the most frequent value, or any of several that tie for it."""
    return _by_frequency(values_of(scene, step, objects), max)


@operation((SET,), SET, "attribute")
def rarest(scene: Scene, step: Function, objects: Objects) -> Objects:
    return _by_frequency(values_of(scene, step, objects), min)
