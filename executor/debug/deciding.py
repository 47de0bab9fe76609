"""The objects that decided an answer.

The program is followed from its last step to its first, and each step keeps only the objects that the next
one used. Of three sofas, "Is a dog on a sofa?" thus keeps the one that the dog is on.
"""

from collections.abc import Callable, Collection
from typing import NamedTuple

from executor.debug.consistency import LEADING, consistent, memberships_of
from executor.interpreter import Execution
from executor.scene import LIKELY, Scene
from programs.operations import BOOLEAN, OBJECT, SET

# Called with a step, one object and some others. It returns the probability that the step, on that object
# alone, yields one of the others or, if its value is a word, that word. None leaves it to the interpreter.
Strength = Callable[[int, int, Collection[int]], float | None]

# These measure from their whole last input.
_MEASURING = ("relate_all", "between", "nearest", "farthest", "directly")
_NOUNS = ("name", "shape")


class Decision(NamedTuple):
    """The objects behind an answer. For "What is the cat on?" these are the sofa and the cat.

    Args:
        objects: the objects that the answer is about (the sofa). For yes or no, also the references.
        references: the objects through which the program found them (the cat).
    """

    objects: tuple[int, ...] = ()
    references: tuple[int, ...] = ()

    @property
    def all_objects(self) -> tuple[int, ...]:
        return tuple(sorted(self.objects + self.references))


def has_candidates(scene: Scene) -> bool:
    """Whether it is a photograph's scene, in which many overlapping boxes may stand for one thing."""
    return scene.parsed and scene.is_open


def decision_of(execution: Execution, strength: Strength | None = None) -> Decision:
    """Find the objects that decided a run's answer.

    For "no", these are the counterexamples, or else the objects that fail the program's test. For a failed
    run, they are the inputs of the failed step.
    """
    search = _Search(consistent(execution), strength)
    if execution.failed_step is None:
        search.explain(len(execution.program) - 1)
    else:
        search.explain_inputs(execution.failed_step)
    objects, references = (found - {execution.scene.setting} for found in (search.objects, search.references))
    if execution.program.steps[-1].output == BOOLEAN:
        objects |= references
    return Decision(tuple(sorted(objects)), tuple(sorted(references - objects)))


class _Search:
    """Walks a run backwards, and collects the deciding objects and their references."""

    def __init__(self, execution: Execution, strength: Strength | None) -> None:
        self.execution, self.soft_strength = execution, strength
        self.steps, self.inputs = execution.program.steps, execution.program.inputs
        self.scene, self.values = execution.scene, execution.values
        self.objects: set[int] = set()
        self.references: set[int] = set()

    def explain(self, index: int) -> None:
        """Collect the objects that the step's value rests on."""
        step, sources, value = self.steps[index], self.inputs[index], self.values[index]
        if step.output in (SET, OBJECT):
            self._take_or_explain_absence(index, self._members(index))
        elif step.operation in ("and", "or"):
            for source in sources:
                if self.values[source] == value:
                    self.explain(source)
        elif step.operation == "exist":
            self._take_or_explain_absence(sources[0], self._one_thing(sources[0], self._members(sources[0])))
        elif step.operation in ("describe", "choose"):
            self._take(sources[0], self._strongest(index, ()), self.objects)
        elif step.operation in ("all", "only", "most", "half", "among"):
            self._explain_quantifier(index)
        else:
            self.explain_inputs(index)
            if step.operation == "where":
                self._add_places(value.split(", "))

    def explain_inputs(self, index: int) -> None:
        for source in self.inputs[index]:
            self.explain(source)

    def _explain_quantifier(self, index: int) -> None:
        operation, (group, condition) = self.steps[index].operation, self.inputs[index]
        members, fitting = self._members(group), self._members(condition)
        if not self.values[index] and operation in ("all", "only"):
            members = (members ^ fitting if operation == "only" else members - fitting) or members
        self._take(group, members, self.objects)
        self._follow(condition, members & fitting)
        self._explain_absence(condition, with_nouns=False)

    def _add_places(self, names: list[str]) -> None:
        ends = [(edge.subject, edge.reference) for edge in self.scene.edges if edge.probability > LIKELY]
        linked = {one for pair in ends if self.objects.intersection(pair) for one in pair}
        self.references |= {item for item in linked if self.scene.objects[item].value_of("name") in names}

    def _take_or_explain_absence(self, index: int, members: set[int]) -> None:
        if members:
            self._take(index, members, self.objects)
        else:
            self._explain_absence(index, with_nouns=True)

    def _take(self, index: int, members: set[int], found: set[int]) -> None:
        found.update(members)
        self._follow(index, members)

    def _follow(self, index: int, wanted: set[int]) -> None:
        """Collect the references through which the step produced the ``wanted`` objects."""
        if not wanted:
            return
        operation, sources = self.steps[index].operation, self.inputs[index]
        for source in sources:
            if operation in LEADING:
                self._take(source, self._strongest(index, wanted), self.references)
            elif operation in _MEASURING and source == sources[-1]:
                self._take(source, self._members(source), self.references)
            elif operation == "without" and source == sources[-1]:
                self._explain_absence(source, with_nouns=False, found=self.references)
            else:
                self._follow(source, wanted & self._members(source))

    def _explain_absence(self, index: int, with_nouns: bool, found: set[int] | None = None) -> None:
        """Collect the objects that a description names with "the" and, if ``with_nouns``, by its nouns.

        If no black dog is on the sofa, these are the sofa and the dogs.
        """
        step, found = self.steps[index], self.objects if found is None else found
        if (step.output == OBJECT or step.operation == "the") and self._members(index):
            self._take(index, self._members(index), found)
            return
        if with_nouns and step.operation == "filter" and step.attribute in _NOUNS and self._is_search(index):
            found.update(self._one_thing(index, self._members(index)) or self._of_noun(index))
        for source in self.inputs[index]:
            self._explain_absence(source, with_nouns, found)

    def _is_search(self, index: int) -> bool:
        """Whether a filter looks for objects, and does not test one that is already known."""
        while self.steps[index].operation in ("filter", "exclude"):
            index -= 1
        return self.steps[index].operation not in ("the", "just")

    def _of_noun(self, index: int) -> set[int]:
        """Return the objects that a filter would keep if it were applied to the whole scene."""
        scores = {item: self._strength(index, item, [item]) for item in range(len(self.scene.objects))}
        return self._best(scores) if max(scores.values(), default=0) > LIKELY else set()

    def _members(self, index: int) -> set[int]:
        step, value = self.steps[index], self.values[index]
        if step.output != SET:
            return {value} if step.output == OBJECT else set()
        return self._one_thing(index, set(value)) if step.operation == "the" else set(value)

    def _one_thing(self, index: int, members: set[int]) -> set[int]:
        """Keep only the likeliest of a photograph's candidates. Other scenes keep all the members."""
        fits = memberships_of(self.execution, index)
        if not (members and fits and has_candidates(self.scene)):
            return members
        return {max(sorted(members), key=fits.__getitem__)}

    def _strongest(self, index: int, wanted: Collection[int]) -> set[int]:
        """Return the step's input objects that lead to the ``wanted`` ones, or to the step's word."""
        (source,) = self.inputs[index]
        members = self.values[source] if self.steps[source].output == SET else [self.values[source]]
        if len(members) < 2:
            return set(members)
        fits = memberships_of(self.execution, source)
        return self._best({item: self._strength(index, item, wanted) * fits.get(item, 1) for item in members})

    def _best(self, scores: dict[int, float]) -> set[int]:
        likely = {item for item, score in scores.items() if score > LIKELY}
        return likely if likely and not has_candidates(self.scene) else {max(scores, key=scores.__getitem__)}

    def _strength(self, index: int, item: int, wanted: Collection[int]) -> float:
        if self.soft_strength and (strength := self.soft_strength(index, item, wanted)) is not None:
            return strength
        step = self.steps[index]
        result = step.meaning(self.scene, step, [item])
        return float(
            not set(wanted).isdisjoint(result) if step.output == SET else result == self.values[index]
        )
