"""Operations for real scene graphs, as GQA asks about them.

They take sets where CLEVR's take one object, since "the trees" may be one node of a graph or five.
A kind is an attribute, such as ``name``, or a class of labels, such as ``color``.
"""

from collections import Counter
from collections.abc import Iterable

from executor.library.clevr import Objects, values_of
from executor.library.definition import operation
from executor.scene import Label, Scene
from programs.catalogue import Function, Option
from programs.operations import BOOLEAN, SET, WORD, also_with


def is_of_kind(label: Label, kind: Option) -> bool:
    return label.attribute == kind.word or label.value in kind.covered


def relation_answer(relation: str) -> str:
    """Shorten a relation to GQA's answer for it, such as "left" for "to the left of"."""
    return next((word for word in relation.split() if word in ("left", "right", "front")), relation)


def commonest_word(words: Iterable[str]) -> str | None:
    """Return the most frequent word, breaking ties alphabetically."""
    counts = Counter(words)
    return max(sorted(counts), key=counts.__getitem__, default=None)


def words_of_kind(scene: Scene, objects: Iterable[int], kind: Option) -> list[str]:
    return [label.value for i in objects for label in scene.objects[i].holding if is_of_kind(label, kind)]


def _has(scene: Scene, item: int, option: Option) -> bool:
    return any(label.value in option.covered for label in scene.objects[item].holding)


def _subjects(scene: Scene, relation: str, references: Objects) -> set[int]:
    return {subject for reference in references for subject in scene.related(relation, reference)}


@operation((SET,), SET, only_open=True)
def the(scene: Scene, step: Function, objects: Objects) -> Objects | None:
    """The objects that the question presupposes. Fails if there are none."""
    return objects or None


@operation((SET,), SET, "words")
def exclude(scene: Scene, step: Function, objects: Objects) -> Objects:
    return [item for item in objects if not _has(scene, item, step.options[0])]


@operation((SET,), SET, "relation")
def subjects(scene: Scene, step: Function, references: Objects) -> Objects:
    """``subjects[on](tables)`` is what is on them."""
    return sorted(_subjects(scene, step.value, references))


@operation((SET,), SET, "words")
def objects_(scene: Scene, step: Function, subjects: Objects) -> Objects:
    """``objects[on](cups)`` is what they are on."""
    wanted = set(subjects)
    return [
        item for item in range(len(scene.objects)) if wanted.intersection(scene.related(step.value, item))
    ]


@operation((SET,), SET, "words")
def sharing(scene: Scene, step: Function, references: Objects) -> Objects:
    """The objects that have a word of the kind in common with another that is among ``references``."""
    words = [set(words_of_kind(scene, [item], step.options[0])) for item in range(len(scene.objects))]
    return [item for item, own in enumerate(words) if any(own & words[i] for i in references if i != item)]


@operation((SET,), WORD, "words")
def describe(scene: Scene, step: Function, objects: Objects) -> str | None:
    """The objects' most frequent word of the kind, with ties broken alphabetically."""
    return commonest_word(words_of_kind(scene, objects, step.options[0]))


@also_with("attribute")
@operation((SET,), WORD, "words")
def list_(scene: Scene, step: Function, objects: Objects) -> str | None:
    """The objects' distinct words of the kind, sorted: "blue, red", or "nothing" for no objects."""
    if not objects:
        return "nothing"
    if step.options:
        words = set(words_of_kind(scene, objects, step.options[0]))
    else:
        words = set().union(*values_of(scene, step, objects).values())
    return ", ".join(sorted(words)) or None


@operation((SET,), WORD, "words")
def choose(scene: Scene, step: Function, objects: Objects) -> str | None:
    """The first option that one of the objects has."""
    return next(
        (option.word for option in step.options if any(_has(scene, i, option) for i in objects)), None
    )


@operation((SET, SET), WORD, "words")
def relation(scene: Scene, step: Function, subjects: Objects, references: Objects) -> str | None:
    """The first option in which one of ``subjects`` stands to one of ``references``."""
    for option in step.options:
        if _subjects(scene, option.word, references).intersection(subjects):
            return relation_answer(option.word)
    return None


@operation((SET, SET), BOOLEAN, "words", symmetric=True)
def alike(scene: Scene, step: Function, first: Objects, second: Objects) -> bool:
    return common(scene, step, first, second) is not None


@operation((SET, SET), WORD, "words", symmetric=True)
def common(scene: Scene, step: Function, first: Objects, second: Objects) -> str | None:
    """The first kind of which the two sets share a word."""
    for kind in step.options:
        if set(words_of_kind(scene, first, kind)).intersection(words_of_kind(scene, second, kind)):
            return kind.word
    return None


@operation((SET,), BOOLEAN, "words")
def uniform(scene: Scene, step: Function, objects: Objects) -> bool:
    """Whether the objects have at most one word of the kind between them."""
    return len(set(words_of_kind(scene, objects, step.options[0]))) < 2
