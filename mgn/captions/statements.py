"""A caption as a question whose answer is yes or no: each sentence becomes a program, which is run."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, pairwise
from typing import NamedTuple

import torch

from executor.interpreter import Execution
from executor.scene import Scene
from executor.soft.executor import SoftExecution
from mgn.captions.verdict import Claim, Verdict
from mgn.reasoners.mgn.confidence import departure
from mgn.reasoners.mgn.execution import run_programs
from mgn.reasoners.mgn.failures import is_tie
from mgn.reasoners.mgn.question_graph import SINGLE
from mgn.reasoners.mgn.reasoner import MGN
from mgn.reasoners.mgn.scenes import PreparedScene
from mgn.reasoners.mgn.search import Hypothesis, generate
from parsers.graphs.graph import Graph
from parsers.text.lexicon import TextError, check_question
from programs.errors import InputError
from programs.operations import BOOLEAN
from programs.phrase import NAME, Phrase
from programs.program import Program
from programs.sketch import anchors
from programs.trees import trees_of

_SENTENCE_END = re.compile(r"(?<=[.!?;\n])(?!\d)")
_JOINING = ("and", "but", "while", "with", "plus", ",", ";")
_LEAST_PROBABILITY = 0.7  # of the programs that give the verdict
_MOST_CHOICES = 2000


class Sentence(NamedTuple):
    text: Graph
    hypotheses: list[Hypothesis]  # the likeliest first


@torch.inference_mode()
def judge(model: MGN, caption: str, scene: Scene) -> Verdict:
    check_question(caption)
    prepared = model.prepare(scene, caption)
    sentences = _sentences(model, caption, prepared)
    claims = [claim for sentence in sentences for claim in _claims(model, sentence, prepared)]
    weakest = min(claim.probability for claim in claims)
    corrections = tuple(correction for sentence in sentences for correction in sentence.text.corrections)
    warnings = (departure(sentence.text, sentence.hypotheses[0]) for sentence in sentences)
    return Verdict(weakest > 0.5, weakest, tuple(claims), (), corrections, next(filter(None, warnings), None))


def _read(model: MGN, text: Graph, scene: PreparedScene) -> Sentence:
    inputs = model.network([text.phrases], [scene])
    return Sentence(text, generate(model.network, inputs, [text.phrases], [scene], model.beam)[0])


def _sentences(model: MGN, caption: str, scene: PreparedScene) -> list[Sentence]:
    """A sentence that states nothing alone, such as "It is red", is read with its neighbour."""

    def read(text: str) -> Sentence:
        return _read(model, model.parse([text.strip()], [scene])[0], scene)

    sentences: list[Sentence] = []
    for part in _SENTENCE_END.split(caption):
        if any(map(str.isalnum, part)):
            sentence = read(part)
            if sentences and not all(
                _is_statement(one.hypotheses[0].written) for one in (sentences[-1], sentence)
            ):
                sentence = read(sentences.pop().text.text + part)
            sentences.append(sentence)

    introduced: list[Phrase] = []
    for number, sentence in enumerate(sentences):
        resolved = _resolved(sentence, introduced)
        introduced += [phrase for phrase in sentence.text.phrases if phrase.values]
        if resolved != sentence.text:
            sentences[number] = _read(model, resolved, scene)
    return sentences


def _resolved(sentence: Sentence, introduced: list[Phrase]) -> Graph:
    """After "a gray cube", "the cube" is read as "the gray cube"."""
    best, phrases = sentence.hypotheses[0], sentence.text.phrases
    if best.program is None:
        return sentence.text
    steps, fuller = best.program.steps, {}
    for anchor, phrase in enumerate(anchors(phrases)):
        after = best.steps.get(anchor, len(steps)) + 1
        if phrase.values and after < len(steps) and steps[after].operation in SINGLE:
            said = {value[:2] for value in phrase.values}
            earlier = {one.values: one for one in introduced if said < {value[:2] for value in one.values}}
            if len(earlier) == 1:
                (meant,) = earlier.values()
                fuller[phrase] = phrase._replace(words=meant.words, values=meant.values)
    return replace(sentence.text, phrases=tuple(fuller.get(phrase, phrase) for phrase in phrases))


def _claims(model: MGN, sentence: Sentence, scene: PreparedScene) -> list[Claim]:
    text, best = sentence.text, sentence.hypotheses[0]

    def unreadable(reason: str) -> TextError:
        return TextError(f"cannot judge {text.text!r}: {reason}")

    if reason := model.confidence.misreading(text, best):
        raise unreadable(reason)
    if best.program is None or not _is_statement(best.program):
        raise unreadable(best.fault or "it states nothing that a program can check")
    if unrecorded := _unrecorded(model, best, scene):
        raise unreadable(f"the scene's world does not say what is {unrecorded[0]!r}")
    truths = [
        (one.probability, _settled(model, one.program, scene).answer == "yes")
        for one in sentence.hypotheses
        if one.program and _is_statement(one.program)
    ]
    agreeing = sum(probability for probability, truth in truths if truth == truths[0][1])
    if agreeing < _LEAST_PROBABILITY:
        raise unreadable("the model is unsure how to read it; say it in another way")

    claims = []
    for said, program in _conjuncts(text, best):
        execution = _settled(model, program, scene)
        features = model.confidence.features(text, replace(best, probability=agreeing), execution)
        sure = (1 + model.confidence.probability(features)) / 2  # a misread caption is right half the time
        chance = _chance_of_yes(execution)
        probability = sure * chance + (1 - sure) * (1 - chance)
        claims.append(Claim(said, probability > 0.5, probability))
    return claims


def _unrecorded(model: MGN, best: Hypothesis, scene: PreparedScene) -> list[str]:
    """A world that lists all its things and colours rules out "dog" and "pink", but not "heavy"."""
    general = model.config.world
    names = {step.value for step in best.written.steps if step.attribute == NAME} if best.written else set()
    ruled_out = names.union(*map(general.covered, scene.world.attributes))
    return [word for word in best.foreign if ruled_out.isdisjoint((word, general.aliases.get(word, word)))]


def _is_statement(program: Program | None) -> bool:
    if program is None or program.steps[-1].output != BOOLEAN:
        return False
    return all(step.operation != "unsayable" for step in program.steps)


def _chance_of_yes(execution: Execution) -> float:
    """A run that fails, as on a missing object, makes the claim false."""
    if execution.answer is None or not isinstance(execution, SoftExecution):
        return float(execution.answer == "yes")
    last = execution.chances[-1]
    no_step_fails = execution.probability / last
    return no_step_fails * (last if execution.answer == "yes" else 1 - last)


def _settled(model: MGN, program: Program, scene: PreparedScene) -> Execution:
    """ "The cube is red" holds if some cube is."""
    runs = _runs(model, program, scene)
    first = next(runs)
    for count, execution in enumerate(chain([first], runs)):
        if execution.answer == "yes":
            return execution
        if count == _MOST_CHOICES:
            raise TextError('too many objects fit each "the" of the caption; say which are meant')
    if is_tie(first):
        raise TextError(f"the caption ranks objects that the scene does not tell apart: {first.error}")
    return first


def _runs(model: MGN, program: Program, scene: PreparedScene) -> Iterator[Execution]:
    """One for each choice of an object, wherever ``unique`` gets several."""
    (execution,) = run_programs(model.network.matcher, [program], [scene])
    if isinstance(execution, InputError):
        raise execution
    failed, steps = execution.failed_step, program.steps
    if failed is None or steps[failed].operation != "unique" or len(execution.values[-1]) < 2:
        yield execution
        return
    for item in execution.values[-1]:
        chosen = replace(steps[failed], meaning=lambda *_, item=item: item)
        yield from _runs(model, Program((*steps[:failed], chosen, *steps[failed + 1 :])), scene)


def _conjuncts(text: Graph, best: Hypothesis) -> list[tuple[str, Program]]:
    """The parts that "and" joins, if each has its own stretch of the text; or else the whole."""
    assert best.program is not None
    program, inputs = best.program, best.program.inputs

    def parts(step: int) -> list[int]:
        is_joined = program.steps[step].operation == "and"
        return [part for source in inputs[step] for part in parts(source)] if is_joined else [step]

    steps = parts(len(program) - 1)
    spans = [span for step in steps if (span := best.span_of(step, text.phrases))]
    joints = [phrase.span for phrase in text.phrases if phrase.words[0] in _JOINING]
    gaps = [
        [joint for joint in joints if end <= joint[0] < start] for (_, end), (start, _) in pairwise(spans)
    ]
    if len(spans) < len(steps) or not all(gaps):
        return [(text.text, program)]
    starts, ends = [0, *(gap[-1][1] for gap in gaps)], [*(gap[0][0] for gap in gaps), len(text.text)]
    trees = trees_of(program)
    return [
        (text.text[start:end].strip(), trees[step].program)
        for start, end, step in zip(starts, ends, steps, strict=True)
    ]
