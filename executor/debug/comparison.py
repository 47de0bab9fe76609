"""Finding where two runs diverge: two programs on one scene, or one program on two scenes."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from executor.debug.pairing import pair_objects
from executor.debug.trace import step_value, trace_html, trace_text
from executor.interpreter import Execution
from executor.notebook import html_paragraph
from executor.values import describe_set
from programs.operations import OBJECT, SET

StepPair = tuple[int, int]


@dataclass(frozen=True)
class Comparison:
    """The result of `compare`.

    ``differences`` lists the pairs of steps, one from each run, whose values differ, in execution order.
    """

    runs: tuple[Execution, Execution] = field(repr=False)
    names: tuple[str, str]
    differences: list[StepPair]
    summary: str

    @property
    def parting(self) -> StepPair | None:
        """The first pair of steps at which the runs diverge."""
        return self.differences[0] if self.differences else None

    def to_json(self) -> dict[str, object]:
        runs = [{"name": name, **run.to_json()} for name, run, _ in self._sides()]
        return {"parting": self.parting, "summary": self.summary, "runs": runs}

    def __str__(self) -> str:
        traces = [
            f"Run: {name}\n{trace_text(run.program, run.scene, run.values, marked)}"
            for name, run, marked in self._sides()
        ]
        return "\n\n".join([*traces, self.summary])

    def _repr_html_(self) -> str:
        traces = [
            html_paragraph(f"Run: {name}") + trace_html(run.program, run.scene, run.values, marked)
            for name, run, marked in self._sides()
        ]
        return "".join([*traces, html_paragraph(self.summary)])

    def _sides(self) -> Iterator[tuple[str, Execution, set[int]]]:
        for side in (0, 1):
            yield self.names[side], self.runs[side], {pair[side] for pair in self.differences}


def compare(first: Execution, second: Execution, names: tuple[str, str] = ("first", "second")) -> Comparison:
    """Compare two runs by the values of their steps.

    The order of a chain of filters, of a symmetric function's inputs, and of a scene's objects is ignored.
    """
    partners = pair_objects(first.scene, second.scene)
    a = _Run(first, names[0], partners)
    b = _Run(second, names[1], {index: index for index in range(len(second.scene.objects))})
    differences = sorted(set(_differences(a, len(first.program) - 1, b, len(second.program) - 1)))
    if not differences and a.values[-1] != b.values[-1]:  # one failed at a step that has no counterpart
        differences = [(a.last_reached, b.last_reached)]
    if differences:
        summary = _parting(a, b, *differences[0], partners)
    else:
        summary = "Both runs fail." if first.answer is None else "The runs agree."
    return Comparison((first, second), names, differences, summary)


class _Run:
    """One side of a comparison. Its objects are renumbered as in the second scene."""

    def __init__(self, execution: Execution, name: str, numbers: dict[int, int]) -> None:
        self.execution, self.name = execution, name
        self.steps, self.inputs = execution.program.steps, execution.program.inputs
        self.values: list[object] = []
        for step, value in zip(self.steps, execution.values, strict=False):
            if step.output in (SET, OBJECT):
                objects = value if step.output == SET else [value]
                value = frozenset(numbers.get(index, -1 - index) for index in objects)
            self.values.append((step.output, value))
        self.values += ["failed"] * (len(self.steps) - len(self.values))
        self.last_reached = min(len(execution.values), len(self.steps) - 1)

    def filters(self, index: int) -> range:
        """Return the chain of filters that ends at a step. The step before the chain is its input."""
        start = index + 1
        while self.steps[start - 1].operation == "filter":
            start -= 1
        return range(start, index + 1)

    def first_set(self, index: int) -> int:
        """Return the step that outputs the objects which this step asks about."""
        while self.steps[index].output != SET and self.inputs[index]:
            index = self.inputs[index][0]
        return index

    def shown(self, index: int) -> str:
        return step_value(self.execution.program, self.execution.scene, self.execution.values, index)

    def outcome(self, index: int) -> str:
        failed = index == self.execution.failed_step
        return f"{self.name} fails" if failed else f"{self.name} gives {self.shown(index)}"

    def objects(self, index: int) -> list[int] | None:
        """The step's value, if it is a set."""
        values = self.execution.values
        return values[index] if index < len(values) and self.steps[index].output == SET else None


def _differences(a: _Run, i: int, b: _Run, j: int) -> Iterator[StepPair]:
    """Yield the differing steps of two subtrees, descending as far as they have the same shape."""
    chain_a, chain_b = a.filters(i), b.filters(j)
    base_a, base_b = chain_a.start - 1, chain_b.start - 1
    if a.steps[base_a].inputs == b.steps[base_b].inputs:
        for source_a, source_b in _paired_inputs(a, base_a, b, base_b):
            yield from _differences(a, source_a, b, source_b)
    elif SET not in (a.steps[base_a].output, b.steps[base_b].output):
        yield from _differences(a, a.first_set(base_a), b, b.first_set(base_b))

    pairs = [(base_a, base_b)]
    tokens_a, tokens_b = [a.steps[k].token for k in chain_a], [b.steps[k].token for k in chain_b]
    if tokens_a == tokens_b:
        pairs += zip(chain_a, chain_b, strict=True)
    elif a.values[i] != b.values[j]:
        # Different chains compare only at their ends. Blame the filter that the other chain lacks.
        own_a = next((k for k in chain_a if a.steps[k].token not in tokens_b), i)
        own_b = next((k for k in chain_b if b.steps[k].token not in tokens_a), j)
        pairs.append((own_a, own_b) if a.values[own_a] != b.values[own_b] else (i, j))
    for k, m in pairs:
        if k <= a.last_reached and m <= b.last_reached and a.values[k] != b.values[m]:
            yield k, m


def _paired_inputs(a: _Run, i: int, b: _Run, j: int) -> list[StepPair]:
    """Pair two steps' inputs in order, or swapped if that is allowed and matches better."""
    straight = list(zip(a.inputs[i], b.inputs[j], strict=True))
    crossed = list(zip(a.inputs[i], reversed(b.inputs[j]), strict=True))
    operations = {a.steps[i].operation, b.steps[j].operation}
    symmetric = a.steps[i].symmetric and b.steps[j].symmetric
    may_cross = symmetric or operations == {"less_than", "greater_than"}
    if not may_cross or a.execution.program == b.execution.program:
        return straight
    return max(
        straight, crossed, key=lambda pairs: sum(a.values[k] == b.values[m] != "failed" for k, m in pairs)
    )


def _parting(a: _Run, b: _Run, i: int, j: int, partners: dict[int, int]) -> str:
    for short, long, end in ((a, b, i), (b, a, j)):
        if short.steps == long.steps[: end + 1] != long.steps and short.values == long.values[: end + 1]:
            ending = f"{short.name} ends with {short.shown(end)}, but {long.name} goes on"
            return f"The runs part after step {end} ({short.steps[end].token}): {ending}."
    if (i, a.steps[i]) == (j, b.steps[j]):
        place = f"step {i} ({a.steps[i].token})"
    else:
        place = f"step {i} ({a.steps[i].token}) of {a.name} and step {j} ({b.steps[j].token}) of {b.name}"
    set_a, set_b = a.objects(i), b.objects(j)
    if set_a is None or set_b is None:
        gives = [a.outcome(i), b.outcome(j)]
    else:
        reverse = {there: here for here, there in partners.items()}
        gives = [*_surplus(a, set_a, b, set_b, partners), *_surplus(b, set_b, a, set_a, reverse)]
    return f"The runs part at {place}: {'; '.join(gives)}."


def _surplus(
    run: _Run, held: list[int], other: _Run, others: list[int], partners: dict[int, int]
) -> Iterator[str]:
    """Describe the objects that only ``run`` has, and the first one's counterpart in the other scene."""
    surplus = [index for index in held if partners.get(index) not in others]
    if not surplus:
        return
    scene, other_scene, first = run.execution.scene, other.execution.scene, surplus[0]
    text = (
        f"only {run.name} has {scene.describe(first) if len(surplus) == 1 else describe_set(surplus, scene)}"
    )
    if first not in partners:
        text += f" (#{first} is missing from {other.name})"
    elif (partner := other_scene.describe(partners[first])) != scene.describe(first):
        text += f" (#{first} is {partner} in {other.name})"
    yield text
