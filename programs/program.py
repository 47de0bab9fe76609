"""An immutable, well-typed program."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache

from programs.catalogue import Function
from programs.errors import ProgramError

# CLEVR's longest program has 25 steps.
MAX_STEPS = 1000
MAX_DEPTH = 200


@dataclass(frozen=True, slots=True)
class Program:
    """A typed tree of functions that computes an answer from a scene.

    ``steps`` are in execution order: the inputs from left to right, and then the function that takes them.
    The last step gives the result.

    ``str(program)`` is the text notation. `programs.notation` reads all three notations.
    """

    steps: tuple[Function, ...]

    def __post_init__(self) -> None:
        if len(self.steps) > MAX_STEPS:
            raise ProgramError(f"the program has more than {MAX_STEPS} steps")
        types: list[str] = []
        for index, step in enumerate(self.steps):
            if types and step.inputs == (
                types[-1],
            ):  # a fast path for most steps, which speeds up large files
                types[-1] = step.output
                continue
            for wanted in reversed(step.inputs):
                if not types or types.pop() != wanted:
                    raise ProgramError(f"step {index}: {step.token} takes ({', '.join(step.inputs)})", index)
            types.append(step.output)
        if len(types) != 1:
            raise ProgramError(f"a program gives one result, but this one gives {len(types)}")
        if len(self.steps) > MAX_DEPTH and self.depth > MAX_DEPTH:
            raise ProgramError(f"the program is nested more than {MAX_DEPTH} deep")

    def __len__(self) -> int:
        return len(self.steps)

    def __str__(self) -> str:
        return self._text(in_any_order=False)

    def __repr__(self) -> str:
        return f"Program({self})"

    def equals_in_any_order(self, other: "Program") -> bool:
        """Whether the two differ at most in the order of the inputs of symmetric functions."""
        return self == other or self._text(in_any_order=True) == other._text(in_any_order=True)

    def _text(self, in_any_order: bool) -> str:
        texts: list[str] = []
        for step in self.steps:
            if step.arity == 1:  # most steps
                texts[-1] = f"{step.token}({texts[-1]})"
                continue
            first = len(texts) - step.arity
            arguments = sorted(texts[first:]) if in_any_order and step.symmetric else texts[first:]
            texts[first:] = [f"{step.token}({', '.join(arguments)})" if arguments else step.token]
        return texts[-1]

    @property
    def inputs(self) -> list[tuple[int, ...]]:
        """For each step, the indices of the steps that feed it."""
        return list(_inputs(self._arities()))

    @property
    def depth(self) -> int:
        depths: list[int] = []
        for inputs in self.inputs:
            depths.append(1 + max((depths[i] for i in inputs), default=0))
        return depths[-1]

    def prefix_order(self) -> Iterator[int]:
        """Iterate over the steps' indices, each before those of its inputs."""
        return iter(_prefix_order(self._arities()))

    def _arities(self) -> tuple[int, ...]:
        return tuple([step.arity for step in self.steps])

    def to_tokens(self) -> list[str]:
        """Return the program as tokens in prefix order."""
        return [self.steps[index].token for index in self.prefix_order()]

    def to_json(self) -> list[dict[str, object]]:
        """Return the program as a list of nodes, in the format of CLEVR's release."""
        return [
            {
                "function": step.name,
                "inputs": list(inputs),
                "value_inputs": [step.value] if step.value else [],
            }
            for step, inputs in zip(self.steps, self.inputs, strict=True)
        ]


# These are cached, because many programs have the same tree shape.
@lru_cache(maxsize=4096)
def _inputs(arities: tuple[int, ...]) -> tuple[tuple[int, ...], ...]:
    waiting: list[int] = []
    inputs = []
    for index, arity in enumerate(arities):
        first = len(waiting) - arity
        inputs.append(tuple(waiting[first:]))
        waiting[first:] = [index]
    return tuple(inputs)


@lru_cache(maxsize=4096)
def _prefix_order(arities: tuple[int, ...]) -> tuple[int, ...]:
    inputs, waiting, order = _inputs(arities), [len(arities) - 1], []
    while waiting:
        order.append(waiting.pop())
        waiting.extend(reversed(inputs[order[-1]]))
    return tuple(order)
