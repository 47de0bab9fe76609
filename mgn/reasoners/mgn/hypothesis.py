"""One interpretation of a text: its program, the phrases behind its steps, and the result of running it."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from executor.interpreter import Execution
from parsers.graphs.graph import Graph
from programs.phrase import Phrase, Phrases, Span
from programs.program import Program
from programs.sketch import anchors
from programs.trees import trees_of


@dataclass(frozen=True)
class Hypothesis:
    """A program that the generator wrote for a question, and how it ran on the question's scene.

    Args:
        written: the program in the model's own language. None if it is malformed.
        program: its translation into the scene's world. None if that world lacks one of its functions.
        steps: maps the index of each anchor (a mention or a relation) to its step in ``program``.
        foreign: the words that the scene's world lacks.
        fault: why there is no answer, if no failed step explains that.
        undecided: the fault says nothing about the scene, so it does not make a caption false.
        unimplemented: it calls a user function that was not supplied, so no other program may replace it.
        loosened: the span of a phrase that fits no single object, for which the best placed was used.
        lacks_objects: each mention fits an object, but they cannot all have different ones.
        choices: where "the X" fits several objects, the runs that have an answer, one for each object.
        doubt: a warning that those runs disagree, if the question is answered anyway.
    """

    probability: float
    written: Program | None = None
    program: Program | None = None
    steps: Mapping[int, int] = field(default_factory=dict)
    foreign: tuple[str, ...] = ()
    execution: Execution | None = None
    fault: str | None = None
    undecided: bool = False
    unimplemented: bool = False
    loosened: Span | None = None
    lacks_objects: bool = False
    choices: tuple[Execution, ...] = ()
    doubt: str | None = None

    @property
    def answer(self) -> str | None:
        return self.execution.answer if self.execution and not self.fault else None

    @property
    def ran(self) -> Program:
        """``program``, for callers that know that it is not None."""
        assert self.program is not None
        return self.program

    @property
    def deciding(self) -> Execution | None:
        """The run that decides a caption.

        If "the cube" fits several objects, "The cube is red" holds if some cube is, and "The cube is not red"
        only if none is.
        """
        decisive = "no" if self.choices and self.ran.steps[-1].operation == "not" else "yes"
        return next((one for one in self.choices if one.answer == decisive), self.execution)

    def not_run(self) -> "Hypothesis":
        """Return a copy without the results, to run on another scene of the same world."""
        return Hypothesis(self.probability, self.written, self.program, self.steps, self.foreign)

    def steps_of(self, step: int) -> range:
        """Return the indices of the step and of all the steps that it depends on."""
        return range(step + 1 - len(trees_of(self.ran)[step].steps), step + 1)

    def user_of(self, step: int) -> int | None:
        """Return the step that takes this step's value as an input."""
        return next((index for index, sources in enumerate(self.ran.inputs) if step in sources), None)

    def span_of(self, step: int, phrases: Phrases) -> Span | None:
        """Return the span of the text behind a step and its inputs, or None if they point at no phrase."""
        own = self.steps_of(step)
        spans = [anchors(phrases)[anchor].span for anchor, place in self.steps.items() if place in own]
        return (min(spans)[0], max(spans)[1]) if spans else None

    def said(self, step: int, text: Graph) -> str:
        """Return the text of `span_of`, or ""."""
        span = self.span_of(step, text.phrases)
        return text.text[slice(*span)] if span else ""

    def mentions(self, phrases: Phrases) -> Iterator[tuple[Phrase, list[int]]]:
        """Yield each mention that the program points at, with the filter steps that came from its words."""
        for anchor, phrase in enumerate(anchors(phrases)):
            if phrase.values and anchor in self.steps:
                last = self.steps[anchor]
                own = range(max(last + 1 - len(phrase.values), 0), last + 1)
                yield phrase, [step for step in own if self.ran.steps[step].operation == "filter"]
