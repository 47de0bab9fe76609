"""The question's graph as its program has it: which words describe one thing, and how the things are linked.

The linker guesses these links from the order of the words. The program settles them.
"""

from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from executor.soft.arguments import Arguments
from programs.operations import OBJECT, SET
from programs.program import Program

SINGLE = ("unique", "the")
LinkKind = Literal["subject", "reference", "alike", "identity"]
_LINKS: dict[str, LinkKind] = {
    "relate": "subject",
    "subjects": "subject",
    "objects": "reference",
    "same": "alike",
    "sharing": "alike",
    "like": "alike",
}


class Link(NamedTuple):
    """``kind`` is what the mention is to the ``other``, and ``argument`` the relation or the attribute."""

    kind: LinkKind
    other: int
    argument: int = 0


@dataclass
class Mention:
    kept: list[int] = field(default_factory=list)  # the arguments that it has
    excluded: list[int] = field(default_factory=list)
    links: list[Link] = field(default_factory=list)
    depth: int = 0  # of its longest chain of links
    single: int | None = None  # the step that takes it for one object, or for granted
    whole: bool = True  # false if part of its description, such as "or", is no link


class Mentions:
    """``of_step[i]`` is the mention that step i gives, or else the first that it reads."""

    def __init__(self, program: Program, arguments: Arguments) -> None:
        self.all: list[Mention] = []
        self.of_step: list[int] = []
        for index, (step, sources) in enumerate(zip(program.steps, program.inputs, strict=True)):
            inputs, argument = [self.of_step[source] for source in sources], arguments.first[index]
            if step.operation in ("filter", "exclude"):
                number = inputs[0]
                if self.all[number].single is not None:  # what is said of it does not help to find it
                    number = self._add([Link("identity", number)])
                mention = self.all[number]
                (mention.kept if step.operation == "filter" else mention.excluded).append(argument)
            elif step.operation in _LINKS:
                number = self._add([Link(_LINKS[step.operation], inputs[0], argument)])
            elif step.operation in ("scene", "intersect", "union") or not inputs:
                number = self._add([Link("identity", other) for other in inputs if step.operation != "union"])
                self.all[number].whole &= step.operation != "union"
            elif step.output in (SET, OBJECT) and step.operation not in SINGLE:  # such as "the largest"
                number = self._add([])
                self.all[number].whole = False
            else:
                number = inputs[0]
                if step.operation in SINGLE:
                    self.all[number].single = index
            self.of_step.append(number)

    def _add(self, links: list[Link]) -> int:
        others = [self.all[link.other] for link in links]
        depth = max((other.depth + 1 for other in others), default=0)
        self.all.append(Mention(links=links, depth=depth, whole=all(other.whole for other in others)))
        return len(self.all) - 1
