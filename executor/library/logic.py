"""Connectives, quantifiers, and what objects have in common."""

from collections import Counter
from itertools import chain

from executor.library.clevr import Objects, values_of
from executor.library.definition import operation
from executor.library.gqa import words_of_kind
from executor.scene import HALF_ATTRIBUTES, Label, Scene
from programs.catalogue import Function
from programs.operations import ARGUMENT, BOOLEAN, OBJECT, SET, WORD, also_with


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
    """Whether all the objects fit. Fails if there are none, since "all the cubes" presupposes some."""
    return set(objects) <= set(fitting) if objects else None


@operation((SET, SET), BOOLEAN)
def only(scene: Scene, step: Function, objects: Objects, fitting: Objects) -> bool | None:
    """Whether the objects fit, and nothing else does."""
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
    """Always fails. A model writes this when no program can express the question."""


def frequencies(values: dict[int, set[str]]) -> Counter[str]:
    """How many objects have each value."""
    return Counter(chain.from_iterable(values.values()))


@operation((SET,), ARGUMENT, "attribute")
def shared(scene: Scene, step: Function, objects: Objects) -> str | None:
    """The value common to all the objects that have one, with ties broken alphabetically."""
    values = values_of(scene, step, objects)
    return min(set.intersection(*values.values()), default=None) if values else None


@operation((SET,), BOOLEAN, "attribute")
def all_same(scene: Scene, step: Function, objects: Objects) -> bool | None:
    """Whether all the objects that have a value have one in common."""
    values = values_of(scene, step, objects)
    return bool(set.intersection(*values.values())) if values else None


@operation((SET,), SET, "attribute")
def repeated(scene: Scene, step: Function, objects: Objects) -> Objects:
    """The objects that share a value with another object of the set."""
    values = values_of(scene, step, objects)
    counts = frequencies(values)
    return [item for item, own in values.items() if any(counts[value] > 1 for value in own)]


@operation((SET,), SET, "attribute")
def like(scene: Scene, step: Function, references: Objects) -> Objects:
    """The objects that share a value with another object that is among ``references``."""
    wanted = values_of(scene, step, references)
    counts = frequencies(wanted)
    values = values_of(scene, step, range(len(scene.objects)))
    return [item for item, own in values.items() if any(counts[value] > (item in wanted) for value in own)]


@operation((OBJECT,), SET, "attribute")
def unlike(scene: Scene, step: Function, reference: int) -> Objects | None:
    """The objects that have a value, but none of the reference's."""
    values = values_of(scene, step, range(len(scene.objects)))
    if reference not in values:
        return None
    return [item for item, own in values.items() if own.isdisjoint(values[reference])]


def _looks(scene: Scene, item: int) -> list[Label]:
    """Return an object's labels, except those that say where it is in the image."""
    return [label for label in scene.objects[item].holding if label.attribute not in HALF_ATTRIBUTES]


@operation((SET,), SET)
def identical(scene: Scene, step: Function, objects: Objects) -> Objects:
    """The objects that equal another object of the set in every attribute and label."""
    looks = {item: frozenset(label.value for label in _looks(scene, item)) for item in objects}
    counts = Counter(looks.values())
    return [item for item in objects if counts[looks[item]] > 1]


def _agreement(scene: Scene, step: Function, objects: Objects) -> dict[str, bool]:
    """For each respect in which the objects can be compared, whether they agree.

    The respects are the step's kinds, or else the objects' attributes and each label that has no attribute.
    """
    words: dict[str, list[set[str]]] = {}
    for kind in step.options:
        words[kind.word] = [set(words_of_kind(scene, [item], kind)) for item in objects]
    plain: Counter[str] = Counter()
    if not step.options:
        looks = [_looks(scene, item) for item in objects]
        attributes = [label.attribute for label in looks[0] if label.attribute]
        for name in dict.fromkeys([*scene.columns, *attributes]):
            words[name] = [{label.value for label in own if label.attribute == name} for own in looks]
        plain.update(label.value for own in looks for label in own if not label.attribute)
    agreement = {name: bool(set.intersection(*each)) for name, each in words.items() if all(each)}
    return agreement | {word: plain[word] == len(objects) for word in sorted(plain)}


def _respects(scene: Scene, step: Function, objects: Objects, alike: bool) -> str | None:
    if len(objects) < 2 or not (agreement := _agreement(scene, step, objects)):
        return None
    return " and ".join(name for name, agrees in agreement.items() if agrees == alike) or "nothing"


@also_with("words")
@operation((SET,), WORD)
def alike_in(scene: Scene, step: Function, objects: Objects) -> str | None:
    """What they all share: "size and shape", or "nothing". ``alike_in[color|shape]`` compares only those."""
    return _respects(scene, step, objects, alike=True)


@also_with("words")
@operation((SET,), WORD)
def differ_in(scene: Scene, step: Function, objects: Objects) -> str | None:
    return _respects(scene, step, objects, alike=False)
