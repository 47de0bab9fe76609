"""Judging a caption by turning each sentence into a yes-or-no program, and running it."""

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

import torch

from executor.scene import Scene
from mgn.captions.verdict import Claim, Verdict
from mgn.captions.witnesses import witnesses
from mgn.reasoners.mgn.definite import is_definite
from mgn.reasoners.mgn.failures import failure, is_tie, missing_phrase
from mgn.reasoners.mgn.hypothesis import Hypothesis
from mgn.reasoners.mgn.reasoner import MGN
from mgn.reasoners.mgn.scenes import PreparedScene
from mgn.reasoners.mgn.search import run_hypotheses, settle
from parsers.graphs.graph import Graph
from parsers.text.lexicon import TextError, check_question
from programs.operations import BOOLEAN
from programs.phrase import NAME, Phrase
from programs.program import Program
from programs.trees import conjuncts

_SENTENCE_END = re.compile(r"(?<=[.!?;\n])(?!\d)")
_JOINING = ("and", "but", "while", "with", "plus", ",", ";")
_LEAST_PROBABILITY = 0.5  # the least total probability of the programs that give the verdict


class Sentence(NamedTuple):
    """One sentence of a caption: its parsed graph and its best hypothesis."""

    text: Graph
    best: Hypothesis


@torch.inference_mode()
def judge(model: MGN, caption: str, scene: Scene) -> Verdict:
    """Judge a caption. Raises `TextError` if a sentence is not understood, or cannot be decided."""
    check_question(caption)
    prepared = model.prepare(scene, caption)
    sentences = read_sentences(model, caption, prepared)
    for text, best in sentences:
        if reason := _why_undecidable(model, text, best, prepared):
            raise TextError(f"cannot judge {text.text!r}: {reason}")
    return verdict_of(model, sentences, prepared, with_objects=True)


def verdict_of(
    model: MGN, sentences: Sequence[Sentence], scene: PreparedScene, with_objects: bool = False
) -> Verdict:
    claims, warnings = [], []
    for text, best in sentences:
        whole, warning = _claim(model, text.text, Sentence(text, best), best)
        for said, part in _parts(model, text, best, scene) or [(text.text, best)]:
            claim = whole if part is best else _claim(model, said, Sentence(text, best), part)[0]
            if with_objects and part.deciding:
                objects = witnesses(model.network.matcher, part.deciding, scene)
                claim = replace(claim, objects=tuple(sorted(objects)))
            claims.append(claim)
        warnings.append(warning)
    weakest = min(claim.probability for claim in claims)
    corrections = tuple(correction for sentence in sentences for correction in sentence.text.corrections)
    truth = all(claim.truth for claim in claims)
    return Verdict(truth, weakest, tuple(claims), (), corrections, next(filter(None, warnings), None))


def read_sentences(model: MGN, caption: str, scene: PreparedScene) -> list[Sentence]:
    """Interpret each sentence. One that states nothing alone, such as "It is red", joins its neighbour."""

    def read(text: Graph) -> Sentence:
        return Sentence(text, model.interpret([text], [scene], as_captions=True)[0])

    sentences: list[Sentence] = []
    for part in _SENTENCE_END.split(caption):
        if any(map(str.isalnum, part)):
            sentence = read(*model.parse([part.strip()], [scene]))
            if sentences and not all(is_statement(one.best.written) for one in (sentences[-1], sentence)):
                sentence = read(*model.parse([(sentences.pop().text.text + part).strip()], [scene]))
            sentences.append(sentence)

    introduced: list[Phrase] = []
    for number, sentence in enumerate(sentences):
        resolved = _resolved(sentence, introduced)
        introduced += [phrase for phrase in sentence.text.phrases if phrase.values]
        if resolved != sentence.text:
            sentences[number] = read(resolved)
    return sentences


def _resolved(sentence: Sentence, introduced: list[Phrase]) -> Graph:
    """Resolve references to earlier sentences: after "a gray cube", "the cube" means "the gray cube"."""
    phrases, fuller = sentence.text.phrases, {}
    for phrase in phrases:
        if phrase.values and is_definite(phrase, phrases):
            said = {value[:2] for value in phrase.values}
            earlier = {one.values: one for one in introduced if said < {value[:2] for value in one.values}}
            if len(earlier) == 1:
                (meant,) = earlier.values()
                fuller[phrase] = phrase._replace(words=meant.words, values=meant.values)
    return replace(sentence.text, phrases=tuple(fuller.get(phrase, phrase) for phrase in phrases))


def _why_undecidable(model: MGN, text: Graph, best: Hypothesis, scene: PreparedScene) -> str | None:
    if best.undecided:
        return best.fault
    if reason := model.confidence.misreading(text, best):
        return reason
    if best.execution is None or not is_statement(best.program):
        return best.fault or "it states nothing that a program can check"
    if unrecorded := _unrecorded(model, best, scene):
        return f"the scene's world does not say what is {unrecorded[0]!r}"
    if is_tie(best.execution) and not best.choices:
        return f"it ranks objects that the scene does not tell apart: {best.execution.error}"
    if best.probability < _LEAST_PROBABILITY:
        return "the model is unsure how to read it; say it in another way"
    return None


def _unrecorded(model: MGN, best: Hypothesis, scene: PreparedScene) -> list[str]:
    """Return the foreign words that the world cannot rule out.

    A world that lists all its things and colours rules out "dog" and "pink", but not "heavy".
    """
    general = model.config.world
    names = {step.value for step in best.written.steps if step.attribute == NAME} if best.written else set()
    ruled_out = names.union(*map(general.covered, scene.world.attributes))
    return [word for word in best.foreign if ruled_out.isdisjoint((word, general.aliases.get(word, word)))]


def is_statement(program: Program | None) -> bool:
    if program is None or program.steps[-1].output != BOOLEAN:
        return False
    return all(step.operation != "unsayable" for step in program.steps)


def _claim(model: MGN, said: str, sentence: Sentence, part: Hypothesis) -> tuple[Claim, str | None]:
    """Return a sentence, or a part of it, as a claim and a warning. One without an answer is false."""
    doubt = part.fault if part.choices else None
    if doubt:
        part = replace(part, fault=None, execution=part.deciding)
    truth = part.answer == "yes"
    as_run = replace(sentence.best, execution=part.execution, fault=part.fault)
    confidence, warning = model.confidence.assess_verdict(sentence.text, as_run)
    if truth:
        return Claim(said, True, confidence), warning or doubt
    return Claim(said, False, 1 - confidence, _reason(part, sentence.text)), warning or doubt


def _reason(best: Hypothesis, text: Graph) -> str | None:
    """Explain a false claim by what it asserts or presupposes that the scene lacks."""
    if best.answer is None:
        error = failure(best, text)
        return error and error.partition(": step ")[0]
    if best.lacks_objects:
        return "each of its parts fits, but not on different objects"
    last = len(best.ran) - 1
    phrase = missing_phrase(best, text, last) if best.ran.steps[last].operation == "exist" else ""
    return f"nothing fits {phrase!r}" if phrase else None


def _parts(model: MGN, text: Graph, best: Hypothesis, scene: PreparedScene) -> list[tuple[str, Hypothesis]]:
    """Split the program at "and" and run each part. Returns [] unless each has its own span of the text."""
    steps = conjuncts(best.ran, len(best.ran) - 1)
    spans = [span for step in steps if (span := best.span_of(step, text.phrases))]
    joints = [phrase.span for phrase in text.phrases if phrase.words[0] in _JOINING]
    gaps = [
        [joint for joint in joints if end <= joint[0] < start] for (_, end), (start, _) in pairwise(spans)
    ]
    if not gaps or len(spans) < len(steps) or not all(gaps):
        return []
    starts, ends = [0, *(gap[-1][1] for gap in gaps)], [*(gap[0][0] for gap in gaps), len(text.text)]
    parts = []
    for own in map(best.steps_of, steps):
        places = {anchor: step - own.start for anchor, step in best.steps.items() if step in own}
        program = Program(best.ran.steps[own.start : own.stop])
        parts.append(Hypothesis(best.probability, best.written, program, places))
    texts, scenes = [text] * len(parts), [scene] * len(parts)
    parts = settle(
        model.network, run_hypotheses(model.network, parts, scenes), texts, scenes, as_captions=True
    )
    return [
        (text.text[start:end].strip(), part) for start, end, part in zip(starts, ends, parts, strict=True)
    ]
