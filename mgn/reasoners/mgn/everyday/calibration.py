"""The probability that an answer is right, and the warning that goes with it."""

import math
import random
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

from executor.interpreter import Execution, run
from executor.library import space
from executor.scene import Scene, SceneObject
from mgn.reasoners.mgn.confidence import two_questions
from mgn.reasoners.mgn.search import Reading
from mgn.reasoners.mgn.settings import Wording
from parsers.graphs.graph import Graph
from parsers.text.symbols import is_adjective, symbols_of
from programs.catalogue import Function
from programs.phrase import FOREIGN, Phrase
from programs.program import Program
from programs.sketch import tokens_of
from programs.world import World

_TRIALS = 12
_SLIP = 0.2  # along the ground, by which people may misjudge a place; a large object is 1.4 wide
_IF_TWO_QUESTIONS = 0.1
_FAMILIAR = 0.97


class Signs(NamedTuple):
    """Each is 0 where all is well."""

    doubt: float  # from the generator's probability
    novelty: float  # the share of pairs of words that training lacked
    unread: float  # see `misreading`
    loosened: float
    by_eye: float  # the program judges distance, place or apparent size
    close_call: float  # the share of slightly moved scenes that give another answer


def words_of(phrases: Sequence[Phrase], world: World) -> list[str]:
    """A relation is known by its name, and a mention by its kind."""
    return [
        detail if phrase.kind == "spatial" else f"{kind}{detail}" if phrase.kind == "matching" else kind
        for phrase, (kind, detail) in zip(phrases, symbols_of(phrases, world), strict=True)
    ]


def _pairs_of(words: Iterable[str]) -> list[tuple[str, str]]:
    return list(pairwise(["<start>", *words, "<end>"]))


def with_followers(wording: Wording, sentences: Iterable[Sequence[str]]) -> Wording:
    found = defaultdict(set, {word: set(own.split()) for word, own in wording.followers.items()})
    for words in sentences:
        for first, second in _pairs_of(words):
            found[first].add(second)
    return replace(wording, followers={word: " ".join(sorted(found[word])) for word in sorted(found)})


def traits_of(steps: Iterable[Function]) -> set[str]:
    """The operations and their arguments."""
    traits = set()
    for step in steps:
        argument = step.value or step.attribute
        traits |= {step.operation, f"[{argument}]"} if argument else {step.operation}
    return traits


def _novelty(words: Sequence[str], wording: Wording) -> float:
    pairs = _pairs_of(words)
    return sum(f" {second} " not in f" {wording.followers.get(first, '')} " for first, second in pairs) / len(
        pairs
    )


def misreading(text: Graph, reading: Reading, wording: Wording, world: World) -> str | None:
    """A word that is unknown, or matters and was left out; or a step for which there is no word."""
    if text.unknown_words:
        return f"the model does not know {_listed(text.unknown_words)}, and may have misread the rest"
    words = words_of(text.phrases, world)
    traits = traits_of(reading.program.steps if reading.program else ())
    # In a familiar sentence, the generator knows better than a word's usual company does.
    is_familiar = reading.probability > _FAMILIAR and not _novelty(words, wording)
    unsaid = [
        text.text[slice(*phrase.span)]
        for phrase, word in zip(text.phrases, words, strict=True)
        if word in wording.functions and traits.isdisjoint(wording.functions[word])
        if not (is_familiar and wording.functions[word])
    ]
    tokens = set(reading.program.to_tokens()) if reading.program else set()
    unsaid += [
        text.text[slice(*phrase.span)]
        for phrase in text.phrases
        if phrase.kind == "mention" and not tokens.issuperset(tokens_of(phrase, world))
        if not (is_familiar and is_adjective(phrase, world))  # "as big as", "on a gray floor"
    ]
    if unsaid:
        return f"the program leaves out {_listed(dict.fromkeys(unsaid))}, and may mean something else"
    uncalled = [name for name, cues in wording.cues.items() if name in traits and set(cues).isdisjoint(words)]
    if uncalled and not is_familiar and reading.loosened is None:
        return f"the program has the step {uncalled[0]}, which no word seems to call for"
    return None


def _clash(program: Program) -> str | None:
    """Filters that no object can pass are seldom what was meant."""
    asked: list[dict[str, str]] = []
    for step, sources in zip(program.steps, program.inputs, strict=True):
        values = asked[sources[0]] if step.operation == "filter" else {}
        if step.operation == "filter" and values.setdefault(step.attribute, step.value) != step.value:
            return f"the program looks for what is both {values[step.attribute]} and {step.value}"
        asked.append(values)
    return None


def signs_of(text: Graph, reading: Reading, execution: Execution, wording: Wording, world: World) -> Signs:
    """``execution`` is of the reading's program, or of a part of it."""
    program, scene = execution.program, execution.scene
    by_eye = any(
        step.meaning.__module__ == space.__name__ and step.operation not in space.EXACT
        for step in program.steps
    )
    return Signs(
        doubt=1 + math.log10(max(1 - reading.probability, 1e-3)) / 3,
        novelty=_novelty(words_of(text.phrases, world), wording),
        unread=misreading(text, reading, wording, world) is not None,
        loosened=reading.loosened is not None,
        by_eye=by_eye,
        close_call=_other_answers(program, scene) if by_eye else 0.0,
    )


def _other_answers(program: Program, scene: Scene) -> float:
    rng, answer = random.Random(0), run(program, scene).answer

    def moved(item: SceneObject) -> SceneObject:
        if item.position is None:
            return item
        x, y, z = item.position
        return replace(item, position=(rng.gauss(x, _SLIP), rng.gauss(y, _SLIP), z), pixel_coords=None)

    others = (replace(scene, objects=tuple(map(moved, scene.objects))) for _ in range(_TRIALS))
    return sum(run(program, other).answer != answer for other in others) / _TRIALS


def confidence_of(signs: Signs, wording: Wording) -> float:
    weights = wording.weights
    odds = weights.get("bias", 0.0) + sum(
        weights.get(name, 0.0) * sign for name, sign in signs._asdict().items()
    )
    return (1 + math.tanh(odds / 2)) / 2


def assess(text: Graph, reading: Reading, wording: Wording, world: World) -> tuple[float, str | None]:
    if reading.execution is None or reading.answer is None:
        return 0.0, two_questions(text.text)
    signs = signs_of(text, reading, reading.execution, wording, world)
    confidence = confidence_of(signs, wording)
    if warning := two_questions(text.text):
        return confidence * _IF_TWO_QUESTIONS, warning
    if warning := misreading(text, reading, wording, world) or _clash(reading.execution.program):
        return confidence, warning
    if reading.loosened is not None:
        return (
            confidence,
            f"{reading.loosened!r} does not fit exactly one object, so the best placed was taken",
        )
    if foreign := [value for phrase in text.phrases for kind, value, _ in phrase.values if kind == FOREIGN]:
        return confidence, f"the model's world has no {foreign[0]!r}, so nothing was taken to fit it"
    if confidence >= wording.least_confidence:
        return confidence, None
    reasons = {
        "doubt": "the model is unsure how to read the question",
        "novelty": "the wording is far from any that the model learned from",
        "by_eye": "this is a matter of judging by eye, and people may see it otherwise",
        "close_call": "it is a close call: with the objects moved a little, the answer changes",
    }
    return confidence, reasons[
        min(reasons, key=lambda name: wording.weights.get(name, 0) * getattr(signs, name))
    ]


def _listed(words: Iterable[str]) -> str:
    return ", ".join(map(repr, words))
