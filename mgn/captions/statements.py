"""A caption in people's own words, judged by running the program that it says."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, pairwise

import torch

from executor.closing import closed_scene
from executor.interpreter import Execution
from executor.scene import Scene
from mgn.captions.verdict import Claim, Verdict
from mgn.reasoners.mgn.everyday.calibration import confidence_of, misreading, signs_of
from mgn.reasoners.mgn.everyday.reading import is_tie, likely_readings
from mgn.reasoners.mgn.reasoner import MGN
from mgn.reasoners.mgn.search import Reading, Runner, span_of
from mgn.reasoners.mgn.settings import Wording
from mgn.reasoners.mgn.soft_running import SoftRunner
from parsers.graphs.graph import Graph
from parsers.text.lexicon import TextError, check_question
from programs.errors import InputError
from programs.operations import BOOLEAN
from programs.phrase import FOREIGN
from programs.program import Program
from programs.shorthand import trees_of

_SENTENCE_END = re.compile(r"(?<=[.!?;\n])(?!\d)")
_PRONOUN = re.compile(r"\b(it|its|they|them|their|another)\b", re.IGNORECASE)
_BARE_SUBJECT = re.compile(
    r"\W*(?!t?here|\w+thing|(this|that) is an? )((\w+ )?\w+) (is|are)\b", re.IGNORECASE
)
_DEFINITE = ("the", "this", "that", "these", "those")
_JOINING = ("and", "but", "while", "with", "plus", ",", ";")
_LEAST_PROBABILITY = 0.7  # of the readings that give the verdict
_MOST_CHOICES = 2000
_NOT_AFFIRMING = ("not", "without", "or", "union", "count")
_DENIES = re.compile(
    r"\b(no|not|non|never|nor|or|un\w+|\w+less|absent|missing|lack\w*|\w+n['’]t)\b", re.IGNORECASE
)
_UNREAD = 0.2


@torch.inference_mode()
def judge(model: MGN, caption: str, scene: Scene) -> Verdict:
    check_question(caption)
    assert model.network.matcher is not None
    scene, runner = closed_scene(scene, model.world), SoftRunner(model.network.matcher, model.world)
    texts = _parsed(model, _sentences(caption, model))
    each = likely_readings(
        model.network, model.network(texts, [None] * len(texts)), texts, model.config.settings.beam
    )
    claims = [
        claim for pair in zip(texts, each, strict=True) for claim in _claims(model, *pair, scene, runner)
    ]
    weakest = min(claim.probability for claim in claims)
    corrections = tuple(correction for text in texts for correction in text.corrections)
    return Verdict(weakest > 0.5, weakest, tuple(claims), (), corrections)


def _sentences(caption: str, model: MGN) -> list[str]:
    """One that refers back stays with the one before it."""
    sentences: list[str] = []
    for part in _SENTENCE_END.split(caption):
        if sentences and _refers_back(part, model):
            sentences[-1] += part
        elif any(map(str.isalnum, part)):
            sentences.append(part)
    return [sentence.strip() for sentence in sentences]


def _refers_back(sentence: str, model: MGN) -> bool:
    """It has a pronoun, or a subject that names nothing: "Two are metal"."""
    subject = _BARE_SUBJECT.match(sentence)
    is_bare = subject and not any(
        one.values or one.plural for one in model.text_parser.parse(subject[2]).phrases
    )
    return bool(is_bare or _PRONOUN.search(sentence))


def _parsed(model: MGN, sentences: list[str]) -> list[Graph]:
    """After "a gray cube", "the cube" is read as "the gray cube"."""
    texts = []
    introduced: list[tuple[set[tuple[str, str]], bool, str]] = []  # values, whether plural, wording
    for sentence in sentences:
        phrases, new = model.text_parser.parse(sentence).phrases, []
        for before, phrase in reversed(list(pairwise(phrases))):
            values, (start, end) = {value[:2] for value in phrase.values}, phrase.span
            if values and before.words[0] not in _DEFINITE:
                new.append((values, phrase.plural, sentence[start:end]))
            elif values:
                fuller = [
                    said for own, plural, said in introduced if values < own and plural == phrase.plural
                ]
                sentence = sentence[:start] + fuller[0] + sentence[end:] if len(fuller) == 1 else sentence
        introduced += new
        texts.append(model.text_parser.parse(sentence))
    return texts


def _claims(model: MGN, text: Graph, readings: list[Reading], scene: Scene, runner: Runner) -> list[Claim]:
    best, wording = readings[0], model.config.wording
    assert wording is not None

    def unreadable(reason: str) -> TextError:
        return TextError(f"cannot judge {text.text!r}: {reason}")

    if reason := misreading(text, best, wording, model.world):
        if _affirms_the_foreign(text, best, wording):
            return [Claim(text.text, False, _UNREAD)]
        raise unreadable(reason)
    if best.program is None or not _is_statement(best.program):
        raise unreadable("it states nothing that a program can check")
    truths = [
        (reading.probability, _settled(reading.program, scene, runner).answer == "yes")
        for reading in readings
        if reading.program and _is_statement(reading.program)
    ]
    agreeing = sum(probability for probability, truth in truths if truth == truths[0][1])
    if agreeing < _LEAST_PROBABILITY:
        raise unreadable("the model is unsure how to read it; say it in another way")

    claims = []
    for said, program in _conjuncts(text, best):
        execution = _settled(program, scene, runner)
        signs = signs_of(text, best._replace(probability=agreeing), execution, wording, model.world)
        sure = (1 + confidence_of(signs, wording)) / 2  # a misread caption is still right half the time
        truth = execution.answer == "yes"
        claims.append(Claim(said, truth, sure if truth else 1 - sure))
    return claims


def _affirms_the_foreign(text: Graph, reading: Reading, wording: Wording) -> bool:
    """ "A cat is sleeping by the cube" is false, whatever "sleeping" means."""
    values = [value for phrase in text.phrases for value in phrase.values]
    listed = any(
        kind == FOREIGN and {word, word.removesuffix("s")} & set(wording.foreign) for kind, word, _ in values
    )
    operations = {step.operation for step in reading.program.steps} if reading.program else set()
    return listed and operations.isdisjoint(_NOT_AFFIRMING) and not _DENIES.search(text.text)


def _is_statement(program: Program) -> bool:
    return program.steps[-1].output == BOOLEAN and all(
        step.operation != "unsayable" for step in program.steps
    )


def _settled(program: Program, scene: Scene, runner: Runner) -> Execution:
    """ "The cube is red" holds if some cube is. A run that fails, as on a missing object, makes it false."""
    runs = _runs(program, scene, runner)
    first = next(runs)
    for count, execution in enumerate(chain([first], runs)):
        if execution.answer == "yes":
            return execution
        if count == _MOST_CHOICES:
            raise TextError('too many objects fit each "the" of the caption; say which are meant')
    if is_tie(first):
        raise TextError(f"the caption ranks objects that the scene does not tell apart: {first.error}")
    return first


def _runs(program: Program, scene: Scene, runner: Runner) -> Iterator[Execution]:
    """One for each choice of an object, wherever ``unique`` gets several."""
    (execution,) = runner([program], [scene])
    if isinstance(execution, InputError):
        raise execution
    failed, steps = execution.failed_step, program.steps
    if failed is None or steps[failed].operation != "unique" or len(execution.values[-1]) < 2:
        yield execution
        return
    for item in execution.values[-1]:
        chosen = replace(steps[failed], meaning=lambda *_, item=item: item)
        yield from _runs(Program((*steps[:failed], chosen, *steps[failed + 1 :])), scene, runner)


def _conjuncts(text: Graph, reading: Reading) -> list[tuple[str, Program]]:
    """The parts that "and" joins, if each has its own stretch of the text; or else the whole."""
    assert reading.program is not None
    program, inputs = reading.program, reading.program.inputs

    def parts(step: int) -> list[int]:
        is_joined = program.steps[step].operation == "and"
        return [part for source in inputs[step] for part in parts(source)] if is_joined else [step]

    steps = parts(len(program) - 1)
    spans = [span for step in steps if (span := span_of(reading, step, text))]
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
