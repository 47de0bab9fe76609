"""One reading of a text: its program, the phrases that say its steps, and how it ran."""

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
        written: in the model's own language. None if it is malformed.
        program: in the functions of the scene's world. None if that lacks one.
        steps: a mention or a relation, by its number among those → the step of ``program`` that it says.
        foreign: the words that the scene's world lacks.
        fault: why there is no answer, where no failed step shows that.
        undecided: the fault says nothing about the scene, so a caption is not thereby false.
        unimplemented: it has a caller's function that was not given, so no other program may take its place.
        loosened: the text's span that fits no one object, and was taken for the best placed.
        lacks_objects: the text's things each exist, but some of them only as one and the same object.
        choices: where "the X" fits several objects, the runs that have an answer, one for each object.
        doubt: how those disagree, if the question is answered all the same.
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
        """``program``, where it is known that there is one."""
        assert self.program is not None
        return self.program

    @property
    def deciding(self) -> Execution | None:
        """The run that decides a caption. Where "the cube" fits several, "The cube is red" holds if some cube
        is, and "The cube is not red" only if none is."""
        decisive = "no" if self.choices and self.ran.steps[-1].operation == "not" else "yes"
        return next((one for one in self.choices if one.answer == decisive), self.execution)

    def not_run(self) -> "Hypothesis":
        """The same reading, for another scene of the same world."""
        return Hypothesis(self.probability, self.written, self.program, self.steps, self.foreign)

    def steps_of(self, step: int) -> range:
        """The step, and all that it is computed from."""
        return range(step + 1 - len(trees_of(self.ran)[step].steps), step + 1)

    def user_of(self, step: int) -> int | None:
        """The step that takes this one's value."""
        return next((index for index, sources in enumerate(self.ran.inputs) if step in sources), None)

    def span_of(self, step: int, phrases: Phrases) -> Span | None:
        """The stretch of the text that says a step and its inputs, if they point at any phrase."""
        own = self.steps_of(step)
        spans = [anchors(phrases)[anchor].span for anchor, place in self.steps.items() if place in own]
        return (min(spans)[0], max(spans)[1]) if spans else None

    def said(self, step: int, text: Graph) -> str:
        """The words of `span_of`, or ""."""
        span = self.span_of(step, text.phrases)
        return text.text[slice(*span)] if span else ""

    def mentions(self, phrases: Phrases) -> Iterator[tuple[Phrase, list[int]]]:
        """Each mention that the program points at, with the filters that its words wrote."""
        for anchor, phrase in enumerate(anchors(phrases)):
            if phrase.values and anchor in self.steps:
                last = self.steps[anchor]
                own = range(max(last + 1 - len(phrase.values), 0), last + 1)
                yield phrase, [step for step in own if self.ran.steps[step].operation == "filter"]
