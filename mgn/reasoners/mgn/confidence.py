"""How far an answer can be trusted, given the words that were not understood."""

import re
from dataclasses import replace

from parsers.graphs.graph import Graph
from parsers.text.lexicon import INEXPRESSIBLE
from parsers.text.linker import text_graph
from programs.operations import INTEGER
from programs.program import Program
from programs.world import World

# What the program's probability is multiplied by, to make the confidence.
_PER_UNKNOWN_WORD = 0.5
_IF_FLAGGED = 0.1

_UNSURE = 0.5  # below this probability, other readings together are likelier than the one given

_NEGATIONS = frozenset(("no", "not", "never", "none", "nothing", "neither", "nor", "without", "except"))
_QUANTITIES = frozenset(("only", "most", "least", "every", "three", "four", "five", "six", "seven", "eight"))

_COMPARISON = re.compile(r"\b(?!other|rather)(\w+er|(more|less)( \w+)?) than\b")
_HOW_MANY = re.compile(r"\bhow many\b")
_OPENER = r"(what|which|how|is|are|do|does)\b"
_MARKED_SECOND = re.compile(rf"\?[^\w?]*(\w[^?]*\?|((and|or) )?{_OPENER})")
_JOINED_SECOND = re.compile(rf"\W*({_OPENER}.*( and|[;.]) (what|how)|how many.*\bhow many)\b")


def inexpressible(text: Graph) -> list[str]:
    return [word for word in text.unknown_words if word in INEXPRESSIBLE or word.isdigit()]


def left_out(text: Graph, program: Program | None) -> list[str]:
    """In an open world no word is unknown. These change a question's sense, and no step stands for them."""
    negates = program is not None and any(step.operation in ("exclude", "not") for step in program.steps)
    loose = [phrase.words[0] for phrase in text.phrases if phrase.kind == "word"]
    return [
        word
        for word in loose
        if word in _QUANTITIES or word.isdigit() or (word in _NEGATIONS and not negates)
    ]


def assess(
    text: Graph, program: Program | None, probability: float, world: World
) -> tuple[float, str | None]:
    """The confidence in a program as a reading of the text, and the warning that goes with it."""
    confidence = probability * _PER_UNKNOWN_WORD ** len(text.unknown_words)
    if flag := _flag(text, program, world):
        return confidence * _IF_FLAGGED, flag
    return confidence, "the model is unsure how to read the question" if probability < _UNSURE else None


def two_questions(text: str) -> str | None:
    if _MARKED_SECOND.search(text.lower()) or _JOINED_SECOND.match(text.lower()):
        return "this reads as two questions, and the answer may be to neither; ask one at a time"
    return None


def _flag(text: Graph, program: Program | None, world: World) -> str | None:
    if warning := two_questions(text.text):
        return warning
    if beyond := inexpressible(text):
        return (
            f"no program can express {', '.join(map(repr, beyond))}, so the answer may be to another question"
        )
    if world.open and (unsaid := left_out(text, program)):
        return (
            f"the program leaves out {', '.join(map(repr, unsaid))}, so the answer may be to another question"
        )
    if world.open and program and _HOW_MANY.search(text.text.lower()) and program.steps[-1].output != INTEGER:
        return "the question asks for a number, and the program gives none"
    if world.open and _COMPARISON.search(text.text.lower()):
        return "things compare only as the graph's edges say; their boxes are not measured"
    if not (text.nodes or world.open):
        return "the question names no object that the model knows"
    if text.unknown_words and (unknown := text.unknown_attribute):
        return f"{unknown.words[0]!r} is no attribute that the model knows, and was left out"
    for phrase in text.phrases:
        if phrase.kind == "matching" and program is not None:
            uses = f"same_{phrase.label}", f"equal_{phrase.label}"
            if not any(step.name in uses for step in program.steps):
                return f"the program leaves out {' '.join(phrase.words)!r}"
    return None


def understood_start(text: Graph) -> Graph | None:
    """The question up to its first unknown word, if it names objects both before that word and after.

    In "the small ball near the cube", that may be enough. All the rest counts as not understood.
    """
    words = [phrase.words[0] if phrase.kind == "word" else None for phrase in text.phrases]
    stop = next((index for index, word in enumerate(words) if word in text.unknown_words), 0)
    start = text_graph(text.phrases[:stop], text.text)
    if not 0 < len(start.nodes) < len(text.nodes):
        return None
    left_out = (word for phrase in text.phrases[stop:] for word in phrase.words)
    unknown = tuple(dict.fromkeys((*text.unknown_words, *left_out)))
    return replace(start, unknown_words=unknown, corrections=text.corrections)
