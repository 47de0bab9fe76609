"""The question's graph Gs: which words describe one thing, and how the things are linked.

It is always read off a program. Before the generator has written one, that is the linker's draft, which
guesses the links from the order of the words.
"""

from collections.abc import Mapping, Sequence
from copy import copy
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

import numpy as np

from executor.soft.arguments import Arguments
from mgn.reasoners.mgn.label_graphs import LabelGraph, argument_role
from parsers.text.linker import Linker
from programs.catalogue import Function
from programs.operations import OBJECT, SET
from programs.phrase import Phrase
from programs.program import Program
from programs.sketch import Sketch, anchors, mention_anchors
from programs.world import World

SINGLE = ("unique", "the")
_MOST_DRAFTED = 24  # mentions; a longer text is no question
Pins = Mapping[int, tuple[int, ...]]  # maps a step of `unique` or `the` to the only objects it may take
LinkKind = Literal["subject", "reference", "alike", "identity"]
_LINKS: dict[str, LinkKind] = {
    "relate": "subject",
    "subjects": "subject",
    "objects": "reference",
    "same": "alike",
    "sharing": "alike",
    "like": "alike",
}

# These operations contrast their inputs, so no two inputs can mean the same object.
_CONTRASTS = ("alike", "common", "relation", "union", "pair", "closer")
# These give the objects that stand in some relation to their input, and so are not that input.
_RELATING = (*_LINKS, "larger", "smaller", "near", "touching")


class MentionLink(NamedTuple):
    """A link to the mention ``other``, with the role ``kind`` and a relation or attribute ``argument``."""

    kind: LinkKind
    other: int
    argument: int = 0


@dataclass
class Mention:
    """A node of the question's graph: the words and links that describe one object or set."""

    kept: list[int] = field(default_factory=list)  # the arguments of its filters
    excluded: list[int] = field(default_factory=list)
    links: list[MentionLink] = field(default_factory=list)
    depth: int = 0  # of its longest chain of links
    single: int | None = None  # the step of `unique` or `the` that takes it, if any
    whole: bool = True  # false if links cannot express part of its description, such as "or"
    rival: int | None = None  # the first of a group of single mentions that must mean different objects


class Mentions:
    """A program's mentions. ``of_step[i]`` is the one that step i outputs, or else the first it reads."""

    def __init__(self, program: Program, arguments: Arguments) -> None:
        self.all: list[Mention] = []
        self.of_step: list[int] = []
        for index, (step, sources) in enumerate(zip(program.steps, program.inputs, strict=True)):
            inputs, argument = [self.of_step[source] for source in sources], arguments.first[index]
            if step.operation in ("filter", "exclude"):
                number = inputs[0]
                if self.all[number].single is not None:  # a filter after `the` tests the object, not finds it
                    number = self._add([MentionLink("identity", number)])
                mention = self.all[number]
                (mention.kept if step.operation == "filter" else mention.excluded).append(argument)
            elif step.operation in _LINKS:
                number = self._add([MentionLink(_LINKS[step.operation], inputs[0], argument)])
            elif step.operation in ("scene", "intersect", "union") or not inputs:
                number = self._add(
                    [MentionLink("identity", other) for other in inputs if step.operation != "union"]
                )
                self.all[number].whole &= step.operation != "union"
            elif step.output in (SET, OBJECT) and step.operation not in SINGLE:  # such as "the largest"
                number = self._add([])
                self.all[number].whole = False
            else:
                number = inputs[0]
                if step.operation in SINGLE:
                    self.all[number].single = index
            self.of_step.append(number)
            if step.arity > 1:
                contrasted = [self.of_step[source] for source in _contrasted(program, index)]
                for other in contrasted[1:]:
                    self.all[other].rival = contrasted[0]

    def _add(self, links: list[MentionLink]) -> int:
        others = [self.all[link.other] for link in links]
        depth = max((other.depth + 1 for other in others), default=0)
        self.all.append(Mention(links=links, depth=depth, whole=all(other.whole for other in others)))
        return len(self.all) - 1


def _contrasted(program: Program, index: int) -> list[int]:
    """Return the ``the`` or ``unique`` steps that must mean different objects for this step.

    Examples are "Is the dog the same color as the puppy?" and "Is the dog behind the puppy?".
    """
    steps, sources = program.steps, list(program.inputs[index])
    if steps[index].operation == "intersect":
        relating = [source for source in sources if steps[source].operation in _RELATING]
        if len(relating) != 1:
            return []
        sources[sources.index(relating[0])] = program.inputs[relating[0]][0]
    elif steps[index].operation not in _CONTRASTS:
        return []
    return [source for source in sources if steps[source].operation in SINGLE]


class QuestionGraph:
    """A program with its arguments, mentions and label graph, ready to be matched."""

    def __init__(self, program: Program) -> None:
        self.program = program
        self.pins: Pins = {}
        self.arguments = arguments = Arguments(program)
        self.mentions = mentions = Mentions(program, arguments)
        owners = [mentions.of_step[argument.place] for argument in arguments.labels]
        edges = [
            (arguments.relations[link.argument], (number, link.other)[:: 1 if link.kind == "subject" else -1])
            for number, mention in enumerate(mentions.all)
            for link in mention.links
            if link.kind in ("subject", "reference")
        ]
        self.graph = LabelGraph(
            len(mentions.all),
            [argument.word for argument in arguments.labels],
            np.array([argument_role(argument) for argument in arguments.labels], np.int64),
            np.array(owners, np.int64),
            [relation for relation, _ in edges],
            np.array([ends for _, ends in edges], np.int64).reshape(-1, 2),
        )

    def pinned(self, pins: Pins) -> "QuestionGraph":
        """Return a copy of the graph in which some steps may take only certain objects."""
        if not pins:
            return self
        graph = copy(self)
        graph.pins = pins
        return graph


def draft_sketch(phrases: Sequence[Phrase], world: World) -> Sketch:
    """Build a sketch that asks whether the mentions exist as the linker relates them, omitting cycles."""
    linker = Linker(phrases)
    linker.read()
    functions = world.catalogue.by_token
    waiting = list(range(min(len(mention_anchors(phrases)), _MOST_DRAFTED)))
    claims = []
    while waiting:
        claims.append([functions["exist"], *_described(waiting.pop(0), linker, waiting, functions)])
    return (*[functions["and"]] * (len(claims) - 1), *(item for claim in claims for item in claim))


def _described(
    mention: int, linker: Linker, waiting: list[int], functions: Mapping[str, Function]
) -> list[Function | int]:
    """Return the sketch of a mention and its linked mentions, which are removed from ``waiting``."""
    single, branches = functions.get("the", functions["unique"]), []
    for link in linker.links:
        if link.subject == mention and link.reference in waiting:
            waiting.remove(link.reference)
            reference = _described(link.reference, linker, waiting, functions)
            branches.append([anchors(linker.phrases).index(link.relation), single, *reference])
    joined = [functions["intersect"]] * (len(branches) - 1) + [item for one in branches for item in one]
    return [mention_anchors(linker.phrases)[mention], *(joined or [functions["scene"]])]
