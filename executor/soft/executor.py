"""Running a batch of programs on evidence. Steps of one operation and height run together."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import accumulate
from typing import Any

import torch
from torch import Tensor, nn

from executor.debug.consistency import consistent_steps
from executor.debug.trace import trace_html, trace_text
from executor.interpreter import Execution, run
from executor.library.definition import sees_setting
from executor.library.gqa import relation_answer
from executor.scene import LIKELY, Scene, SceneError
from executor.soft.arguments import Arguments
from executor.soft.enumeration import MOST_CASES, by_enumeration
from executor.soft.evidence import Evidence, exact_evidence
from executor.soft.rules import RULES, Rule, Steps, Supported
from executor.soft.scenes import SceneArrays, SceneBatch
from programs.clevr import CLEVR
from programs.errors import InputError
from programs.notation import ProgramLike, parse_program
from programs.operations import BOOLEAN, INTEGER, OBJECT, SET, WORD, built_in
from programs.program import Program
from programs.world import World

_AMONG_OPTIONS = ("choose", "relation", "common")
_BEST_GUESSES = ("the", "describe", *_AMONG_OPTIONS)  # a question takes for granted that these have a value
_TIE = 0.9999  # in `describe`, a word with this fraction of the best word's weight ties with it
AS_GOOD = 0.98  # an object with this fraction of the best fit ties with it; implied facts stay below this
_LARGEST_NUMBER = 1000  # the limit on a program's numbers, per object of the scene


@dataclass(slots=True)
class SoftExecution(Execution):
    """The result of a soft run, in which each step has its likeliest value.

    Args:
        probability: the probability that no step fails and that this is the answer.
        chances: for each step, the probability of its value; for a set, of its least likely member.
        chosen: the object that a matcher chose for each ``unique`` or ``the`` step, even if it did not
            run.
        matches: for a program's word, the different word of the scene that a matcher matched it to.
        unmatched: the filters whose word a matcher found on no object at all.
        absent_relations: the relations of the program that a matcher found on no edge at all.
        best_fits: for each ``the`` step that took several objects, those that fit best.
        memberships: an array [steps, n]. The row of a set has each object's probability of being in it.
    """

    probability: float = 1.0
    chances: list[float] = field(default_factory=list)
    chosen: dict[int, int] = field(default_factory=dict)
    matches: dict[str, str] = field(default_factory=dict)
    unmatched: set[int] = field(default_factory=set)
    absent_relations: list[str] = field(default_factory=list)
    best_fits: dict[int, list[int]] = field(default_factory=dict)
    memberships: Any = field(default=None, repr=False, compare=False)

    @property
    def error(self) -> str | None:
        failed = self.failed_step
        if failed is not None:
            step, got = self.program.steps[failed], self.values[-1] if self.values else None
            if (step.operation == "the" and got) or (step.operation == "unique" and len(got or ()) == 1):
                return f"step {failed} ({step.token}) finds no object with any certainty"
        return super(SoftExecution, self).error

    def __str__(self) -> str:
        values, chances = consistent_steps(self)
        return trace_text(self.program, self.scene, values, chances=chances)

    def _repr_html_(self) -> str:
        values, chances = consistent_steps(self)
        return trace_html(self.program, self.scene, values, chances=chances)


def is_soft(program: Program) -> bool:
    """Whether the soft executor can run the program.

    It cannot run a user function, even one with a built-in name, or multiplications that give very large
    numbers. Nor can it compare two free answers, such as those of ``where``, since each has its own list of
    words.
    """
    table = built_in()
    for step in program.steps:
        is_ours = step.operation in table and step.meaning is table[step.operation].meaning
        if WORD in step.inputs or not is_ours:
            return False
    return _largest_number(program, 1) <= _LARGEST_NUMBER


def _largest_number(program: Program, largest_count: int) -> int:
    """A bound on any number that a step gives."""
    total, factor = 0, 1
    for step in program.steps:
        if step.operation == "times":
            factor *= max(int(step.value), 1)
        elif step.operation in ("number", "add"):
            total += int(step.value or largest_count)
    return (largest_count + total) * factor


def _levels(programs: Sequence[Program]) -> list[dict[tuple[Any, ...], list[int]]]:
    """Group the steps by height and kind. A group lists each step's number, followed by its inputs'."""
    levels: list[dict[tuple[Any, ...], list[int]]] = []
    waiting: list[int] = []
    heights: list[int] = []
    for number, step in enumerate(step for program in programs for step in program.steps):
        if step.arity == 1:  # most steps
            inputs, height = [waiting.pop()], heights[-1] + 1
        else:
            inputs = [waiting.pop() for _ in step.inputs][::-1]
            height = max((heights[source] + 1 for source in inputs), default=0)
        if height == len(levels):
            levels.append(defaultdict(list))
        levels[height][step.operation, step.inputs, len(step.options)] += number, *inputs
        waiting.append(number)
        heights.append(height)
    return levels


def _apply(rule: Rule, at: Steps, inputs: list[Tensor]) -> Supported:
    """Return the steps' values and supports. As in the interpreter, most steps do not see the setting."""
    steps = [at.programs[row].steps[index] for row, index in at.places]
    is_blind = at.rows.new_tensor([not sees_setting(step) for step in steps]).bool()
    unseen = at.scenes.settings[at.rows] & is_blind[:, None]

    def seen(value: Tensor, kind: str) -> Tensor:
        return value.masked_fill(unseen, 0) if kind == SET else value

    result = rule(at, *map(seen, inputs, steps[0].inputs))
    value, support = result if isinstance(result, tuple) else (result, result.new_ones(len(steps)))
    return seen(value, steps[0].output), support


class SoftResults:
    """The results of running a batch of programs on their ``evidence``. Each must pass `is_soft`.

    Args:
        least_support: ``the``, ``describe``, ``choose``, ``relation`` and ``common`` fail if their
            probability of having a value is no more than this. Any other step must be likely to have one.
    """

    def __init__(
        self,
        programs: Sequence[Program],
        arguments: Sequence[Arguments],
        scenes: SceneBatch,
        evidence: Evidence,
        least_support: float = LIKELY,
    ) -> None:
        self.programs, self.scenes, self.evidence = programs, scenes, evidence
        self.least_support = least_support
        most_options = max(len(step.options) for program in programs for step in program.steps)
        steps = [step for program in programs for step in program.steps]
        distinct = any(step.operation == "distinct" for step in steps)
        largest_count = max(scenes.size, scenes.word_count * distinct)
        self._numbers = 1 + max(_largest_number(program, largest_count) for program in programs)
        enumerated = any(step.output == WORD and step.operation not in RULES for step in steps)
        self._width = max(self._numbers, scenes.word_count, most_options, MOST_CASES * enumerated, 2)
        self._own_choices: dict[tuple[int, int], list[str]] = {}
        # [all steps, width] and [all steps], program by program
        self.values, self.supports = self._run(arguments)
        self._ends = list(accumulate(map(len, programs)))

    def _run(self, arguments: Sequence[Arguments]) -> tuple[Tensor, Tensor]:
        # Steps are numbered through the batch.
        numbers = self.scenes.indices
        places = [(row, index) for row, program in enumerate(self.programs) for index in range(len(program))]
        rows = numbers([row for row, _ in places])
        first = numbers([argument for own in arguments for argument in own.first])
        stored = torch.zeros_like(rows)  # where each step's value is

        memberships = self.scenes.members(self.evidence.labels)
        shared = self.programs, self._numbers, self._own_choices
        values: list[Tensor] = []
        supports = []
        count = 0
        for level in _levels(self.programs):
            done = torch.cat(values) if values else memberships
            for (operation, kinds, options), linked in level.items():
                steps, *inputs = numbers(linked).view(-1, 1 + len(kinds)).T
                own = [places[step] for step in steps.tolist()]
                at = Steps(
                    self.scenes, self.evidence, memberships, own, rows[steps], first[steps], options, *shared
                )
                given = [
                    done[stored[source], : self._size(kind)]
                    for source, kind in zip(inputs, kinds, strict=True)
                ]
                value, support = _apply(RULES.get(operation, by_enumeration), at, given)
                values.append(nn.functional.pad(value, (0, self._width - value.shape[1])))
                supports.append(support)
                stored[steps] = count + torch.arange(len(steps), device=steps.device)
                count += len(steps)
        return torch.cat(values)[stored], torch.cat(supports)[stored]

    def _size(self, kind: str) -> int:
        sizes = {SET: self.scenes.size, OBJECT: self.scenes.size, INTEGER: self._numbers, BOOLEAN: 2}
        return sizes.get(kind, self._width)

    def _choices(self, row: int, index: int) -> Sequence[Any]:
        """Return the value that each entry of a step's distribution stands for."""
        step = self.programs[row].steps[index]
        if (row, index) in self._own_choices:
            return self._own_choices[row, index]
        if step.operation in _AMONG_OPTIONS:
            words = [option.word for option in step.options]
            return list(map(relation_answer, words)) if step.operation == "relation" else words
        if step.output in (OBJECT, INTEGER):
            return range(self._width)
        return (False, True) if step.output == BOOLEAN else self.scenes.scenes[row].words

    @property
    def support(self) -> Tensor:
        """[programs]: the probability that no step fails."""
        each = self.supports.split([len(program) for program in self.programs])
        return nn.utils.rnn.pad_sequence(list(each), batch_first=True, padding_value=1.0).prod(1)

    def likelihood(self, answers: Sequence[str | None]) -> Tensor:
        """Return the differentiable probability, [programs], that each program gives its answer."""
        right = torch.zeros(len(answers), self._width, dtype=torch.bool)
        for row, (program, answer) in enumerate(zip(self.programs, answers, strict=True)):
            last = program.steps[-1]
            spelt = (
                ("no", "yes") if last.output == BOOLEAN else map(str, self._choices(row, len(program) - 1))
            )
            if last.output not in (SET, OBJECT):
                right[row, [place for place, word in enumerate(spelt) if word == answer]] = True
        results = self.values[[end - 1 for end in self._ends]]
        return (results * right.to(results.device)).sum(1) * self.support

    @staticmethod
    def _show_taken(execution: SoftExecution) -> None:
        """Make the filters before the latest step, a ``the``, list its objects, however weakly they fit."""
        taken, index = execution.values[-1], len(execution.values) - 2
        values = execution.memberships
        if len(taken) > 1:
            fits = values[index, taken].tolist()
            best = [item for item, fit in zip(taken, fits, strict=True) if fit >= AS_GOOD * max(fits)]
            execution.best_fits[index + 1] = best
        while execution.program.steps[index].operation in ("filter", "exclude"):
            if shown := sorted({*execution.values[index], *taken}):
                execution.values[index], execution.chances[index] = shown, float(values[index, shown].min())
            index -= 1

    @cached_property
    def executions(self) -> list[SoftExecution]:
        values = self.values.detach().cpu()
        tops, bests = (part.tolist() for part in values.max(1))
        first_of_best = (values >= _TIE * values.amax(1, keepdim=True)).byte().argmax(1).tolist()
        sets = values[:, : self.scenes.size]
        is_member, set_array = sets > LIKELY, sets.float().numpy()
        weakest = sets.where(is_member, 1.0).amin(1).tolist()
        # The members of all sets, and where each step's begin.
        members = is_member.nonzero()[:, 1].tolist()
        starts = [0, *is_member.sum(1).cumsum(0).tolist()]
        supports, overall = self.supports.tolist(), self.support.tolist()

        executions = []
        for row, (program, end) in enumerate(zip(self.programs, self._ends, strict=True)):
            execution = SoftExecution(program, self.scenes.scenes[row].scene, [])
            execution.memberships = set_array[end - len(program) : end].copy()
            for place, step in enumerate(program.steps, end - len(program)):
                if supports[place] <= (self.least_support if step.operation in _BEST_GUESSES else LIKELY):
                    break
                if step.output == SET:
                    execution.values.append(members[starts[place] : starts[place + 1]])
                    execution.chances.append(weakest[place])
                else:
                    best = first_of_best[place] if step.operation == "describe" else bests[place]
                    execution.values.append(self._choices(row, len(execution.values))[best])
                    execution.chances.append(tops[place])
                if step.operation == "the":
                    self._show_taken(execution)
            execution.probability = 0.0 if execution.answer is None else execution.chances[-1] * overall[row]
            executions.append(execution)
        if self.evidence.plan is not None:
            planned = self.evidence.plan.argmax(1).tolist()
            for (row, index), mention in self.evidence.single.items():
                executions[row].chosen[index] = planned[mention]
        return executions


def check_scene(program: Program, scene: Scene) -> None:
    """Raise `SceneError`, as the interpreter would, if the program asks for what a closed scene lacks."""
    for step in program.steps:
        if step.operation not in RULES:
            run(program, scene)  # only its definition knows what it needs
            return
        if step.operation in ("relate", "relate_all", "subjects") and step.value not in scene.relationships:
            scene.lacks(step.value)
        elif step.attribute and step.operation != "equal" and step.attribute not in scene.columns:
            scene.lacks(step.attribute)


def execute_soft(
    programs: Sequence[ProgramLike], scenes: Sequence[Scene], world: World = CLEVR
) -> list[SoftExecution]:
    """Run each program on its scene's uncertain labels and edges, for an answer with its ``probability``.

    Without uncertainty this equals `execute`, which is also used for programs with a user function.
    """
    if isinstance(programs, str) or isinstance(scenes, Scene) or len(programs) != len(scenes):
        raise InputError("give a list of programs, and a list with a scene for each")
    parsed = [parse_program(program, world) for program in programs]
    executions: dict[int, SoftExecution] = {}
    for index, (program, scene) in enumerate(zip(parsed, scenes, strict=True)):
        try:
            check_scene(program, scene)
        except SceneError as error:
            raise SceneError(f"scene {index}: {error}") from None
        if not is_soft(program):
            executions[index] = as_soft(run(program, scene))
    arrays = {key: SceneArrays(scene) for key, scene in {id(scene): scene for scene in scenes}.items()}
    # A program with large numbers widens every value of its batch.
    groups: dict[bool, dict[int, Scene]] = defaultdict(dict)
    for index, (program, scene) in enumerate(zip(parsed, scenes, strict=True)):
        if index not in executions:
            groups[_largest_number(program, len(scene.objects)) > MOST_CASES][index] = scene
    for part in [part for group in groups.values() for part in by_size(group)]:
        some, batch = (
            [parsed[index] for index in part],
            SceneBatch([arrays[id(scenes[index])] for index in part]),
        )
        arguments = list(map(Arguments, some))
        results = SoftResults(some, arguments, batch, exact_evidence(arguments, batch))
        executions |= zip(part, results.executions, strict=True)
    return [executions[index] for index in range(len(parsed))]


def as_soft(execution: Execution) -> SoftExecution:
    return SoftExecution(
        execution.program, execution.scene, execution.values, float(execution.answer is not None)
    )


def by_size(scenes: dict[int, Scene], cost: int = 60_000) -> list[list[int]]:
    """Split the keys into batches of similar scene size, with at most ``cost`` pairs of objects each."""
    batches: list[list[int]] = []
    for index in sorted(scenes, key=lambda index: len(scenes[index].objects)):
        if not batches or (len(batches[-1]) + 1) * max(len(scenes[index].objects), 10) ** 2 > cost:
            batches.append([])
        batches[-1].append(index)
    return batches
