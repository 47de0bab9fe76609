"""Aligning a program's arguments with spans of its question, for words that no world lists."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import NamedTuple

from executor.soft.arguments import Arguments
from mgn.reasoners.mgn.question_graph import Mentions
from parsers.text.stretches import KINDS, Kind, Stretch
from parsers.text.vectors import WordVectors
from parsers.text.words import stem_of
from programs.catalogue import Function
from programs.program import Program
from programs.world import World

_LEAST_COSINE = 0.45
_LONGEST = {"name": 3, "label": 3, "relation": 5}  # words
# Function words and question words, which cannot be part of a span that paraphrases an argument.
FRAME = frozenset(
    """
    , ; 's a and any appear appears are be both called do does either has have how image is it kind look looks
    made not or other photo photograph picture scene see seem seems that there these think this type what
    which who you
    """.split()  # noqa: SIM905
)
# The classes of words that describe a thing. Other words, like "tennis" in "tennis racket", belong to names.
_DESCRIBING = ("color", "material", "size", "age", "height", "length", "shape", "pattern", "state")
_SIDES = {"left", "right", "front"}
PREPOSITIONS = frozenset(["at", "by", "for", "in", "of", "on", "to", "with"])


class _ProgramArgument(NamedTuple):
    """An argument of a program step, for which a span is sought."""

    step: int
    option: int
    word: str
    kind: Kind


class ArgumentAlignment(NamedTuple):
    """The result of aligning a program with its question."""

    stretches: list[Stretch]  # the spans, each with the argument that it expresses
    meant: Program  # the given program, with filters added for the attributes that it left out
    program: Program  # the same steps as ``meant``, in the question's words
    sayings: list[tuple[Kind, str, str]]  # the kind, the argument and its wording, for each one found


def describing_words(world: World) -> frozenset[str]:
    return frozenset().union(*map(world.covered, _DESCRIBING))


class Aligner:
    """Finds the span of a question that expresses each argument of its program.

    Exact matches come first, and then the nearest word vectors. Ties go to the span that is closest to the
    rest of its mention.

    Args:
        names, relations: the object names and edge labels of the scene graphs.
    """

    def __init__(
        self, world: World, vectors: WordVectors, names: Collection[str], relations: Collection[str]
    ) -> None:
        self.world, self.vectors, self.names, self.relations = world, vectors, names, relations
        self.attributes = describing_words(world)

    def __call__(self, words: list[str], program: Program) -> ArgumentAlignment:
        mentions = Mentions(program, Arguments(program))
        wanted = sorted(self._wanted(program), key=lambda one: (KINDS.index(one.kind), -len(one.word)))
        found: dict[_ProgramArgument, Stretch] = {}
        for exactly in (True, False):
            for one in wanted:
                if one not in found:
                    mention = mentions.of_step[one.step]
                    near = {mention, *(mentions.of_step[source] for source in program.inputs[one.step])}
                    nearby = [found[other] for other in found if mentions.of_step[other.step] in near]
                    repeated = [found[other] for other in found if other[2:] == one[2:]]
                    if stretch := self._find(one, words, found.values(), nearby, exactly) or next(
                        iter(repeated), None
                    ):
                        found[one] = stretch
        whole = {one.step for one in wanted} - {one.step for one in wanted if one not in found}
        found = {one: stretch for one, stretch in sorted(found.items()) if one.step in whole}

        if (fuller := self._with_omitted(words, program, found)) != program:
            return self(words, fuller)

        said = {one: " ".join(words[stretch.start : stretch.end]) for one, stretch in found.items()}
        steps = [
            self._with_words(step, [said[one] for one in found if one.step == index])
            if index in whole
            else step
            for index, step in enumerate(program.steps)
        ]
        sayings = [(one.kind, one.word, saying) for one, saying in said.items()]
        return ArgumentAlignment(sorted(set(found.values())), program, Program(tuple(steps)), sayings)

    def _with_omitted(
        self, words: list[str], program: Program, found: Mapping[_ProgramArgument, Stretch]
    ) -> Program:
        """Add a filter that the program omits.

        GQA's programs often have "boat" for "the black boat", which would teach a model to skip words.
        """
        used = {place for start, end, *_ in found.values() for place in range(start, end)}
        present = {step.value for step in program.steps}
        for one, (start, *_) in found.items():
            word = words[start - 1] if start and start - 1 not in used else ""
            is_name = program.steps[one.step].attribute == "name"
            if is_name and word in self.attributes and word not in present:
                label = self.world.find_function("filter", word)
                after = one.step + 1
                return Program((*program.steps[:after], label, *program.steps[after:])) if label else program
        return program

    def _wanted(self, program: Program) -> Iterator[_ProgramArgument]:
        for index in program.prefix_order():
            step = program.steps[index]
            for option, word in enumerate(step.value.split("|")):
                if step.operation in ("subjects", "objects", "relation"):
                    yield _ProgramArgument(index, option, word, "relation")
                elif step.operation in ("filter", "exclude", "choose"):
                    is_name = step.attribute == "name" or (step.operation == "choose" and word in self.names)
                    yield _ProgramArgument(index, option, word, "name" if is_name else "label")

    def _find(
        self,
        wanted: _ProgramArgument,
        words: list[str],
        taken: Collection[Stretch],
        nearby: Sequence[Stretch],
        exactly: bool,
    ) -> Stretch | None:
        used = {place for start, end, *_ in taken for place in range(start, end)}
        stem, scored = stem_of(wanted.word), []
        for start in range(len(words)):
            for end in range(start + 1, min(start + _LONGEST[wanted.kind], len(words)) + 1):
                if end - 1 in used or words[end - 1] in (",", ";", "'s"):
                    break
                said = " ".join(words[start:end])
                if exactly:
                    score = float(stem_of(said) == stem or self.world.plural(wanted.word) == said)
                else:
                    score = self._likeness(wanted, words[start:end])
                if score > _LEAST_COSINE:
                    distance = sum(max(first - end, start - last) for first, last, *_ in nearby)
                    scored.append((score - 0.02 * distance, -start, end))
        if not scored:
            return None
        _, start, end = max(scored)
        start = -start
        # A logical form has "on" where the question and the graphs have "sitting on".
        if wanted.kind == "relation" and start and start - 1 not in used:
            start -= " ".join(words[start - 1 : end]) in self.relations
        return Stretch(start, end, wanted.kind, wanted.word)

    def _likeness(self, wanted: _ProgramArgument, words: list[str]) -> float:
        ends = {words[0], words[-1]}
        if FRAME.intersection(words) or "the" in ends or (wanted.kind != "relation" and ends & PREPOSITIONS):
            return 0.0
        if wanted.kind == "relation" and _SIDES.intersection(words) != _SIDES.intersection(
            wanted.word.split()
        ):
            return 0.0
        return float(self.vectors.vector(wanted.word) @ self.vectors.vector(" ".join(words)))

    def _with_words(self, step: Function, words: Sequence[str]) -> Function:
        return self.world.find_function(step.name, "|".join(words)) or step
