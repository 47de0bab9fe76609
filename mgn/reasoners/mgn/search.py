"""Choosing a question's program among the generator's, by running them on its scene."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

import torch
from torch import Tensor

from executor.interpreter import Execution
from mgn.reasoners.mgn.binding import with_distinct_objects
from mgn.reasoners.mgn.definite import with_subjects_granted
from mgn.reasoners.mgn.execution import run_programs
from mgn.reasoners.mgn.hypothesis import Hypothesis
from mgn.reasoners.mgn.loosening import loosened
from mgn.reasoners.mgn.network import MGNNetwork
from mgn.reasoners.mgn.presuppositions import check_presuppositions
from mgn.reasoners.mgn.scenes import PreparedScene
from parsers.graphs.graph import Graph
from programs.errors import ProgramError, UnimplementedError
from programs.generator.decoding import Decoded, beam
from programs.generator.inputs import Inputs
from programs.generator.network import Generator
from programs.phrase import Phrases
from programs.program import Program
from programs.sketch import Sketch, align, program_of

_GROUP = 256  # questions that are decoded together
_SURE = 0.95  # beam search is skipped if the greedy program is this likely and has an answer
# The least probability of a candidate program, relative to the best one's. At this level it can replace
# the best program if it only nests the same steps differently.
_RENESTED = 1e-3
_MOST_LOOSENED, _LOOSE = 3, 0.1  # _LOOSE multiplies the probability of a loosened program


@torch.no_grad()
def search(
    network: MGNNetwork,
    texts: Sequence[Phrases],
    scenes: Sequence[PreparedScene],
    width: int,
    as_captions: bool = False,
) -> list[Hypothesis]:
    """Return each question's likeliest program that has an answer, or else its likeliest program.

    The hypothesis's probability is the total of all the programs that give the same answer.

    Args:
        width: the beam width. The beam is used only if the greedy program is uncertain or has no answer.
    """
    inputs = network(texts, scenes)
    best = _run(network, [own[0] for own in generate(network, inputs, texts, scenes, 1)], texts, scenes)
    doubtful = [
        row for row, one in enumerate(best) if one.probability < _SURE or not one.answer or one.loosened
    ]
    if not doubtful or width == 1:
        return best
    some = [texts[row] for row in doubtful], [scenes[row] for row in doubtful]
    greedy = torch.tensor([best[row].probability for row in doubtful], device=network.device).log()
    each = generate(network, inputs.select(inputs.roles.new_tensor(doubtful)), *some, width, greedy)
    rows = [row for row, own in zip(doubtful, each, strict=True) for _ in own]
    flat = [hypothesis for own in each for hypothesis in own]
    ran = iter(_run(network, flat, [texts[row] for row in rows], [scenes[row] for row in rows]))
    for row, own in zip(doubtful, each, strict=True):
        best[row] = _choose([next(ran) for _ in own], network.settings.least_rival, as_captions)
    return best


def generate(
    network: MGNNetwork,
    inputs: Inputs,
    texts: Sequence[Phrases],
    scenes: Sequence[PreparedScene],
    width: int,
    known: Tensor | None = None,
) -> list[list[Hypothesis]]:
    """Decode each text's distinct programs, likeliest first. They are not run. ``known`` is as in `beam`."""
    found = {}
    for rows, ranked in ranked_programs(network.generator, inputs, width, known):
        gives = network.generator.constraints.output_of(ranked.actions[:, :, 0])
        columns = rows, ranked.actions, ranked.log_probability.exp(), gives
        for row, actions, chances, kinds in zip(*(column.tolist() for column in columns), strict=True):
            # The scene may settle how the phrases nest, but not what kind of answer is wanted.
            found[row] = _merged(
                [
                    hypothesis_of(
                        network, network.inputs.sketch(own, texts[row]), chance, texts[row], scenes[row]
                    )
                    for own, chance, kind in zip(actions, chances, kinds, strict=True)
                    if kind == kinds[0] and chance >= _RENESTED * chances[0]
                ]
            )
    return [found[row] for row in range(len(texts))]


def ranked_programs(
    generator: Generator, inputs: Inputs, width: int, known: Tensor | None = None
) -> Iterator[tuple[Tensor, Decoded]]:
    """Yield groups of rows of similar length, each with its likeliest programs."""
    for rows in inputs.by_length(_GROUP):
        encoded, bounds = generator.encode(inputs.select(rows)), None if known is None else known[rows]
        yield rows, beam(generator, encoded, width, math.log(_RENESTED), bounds)


def hypothesis_of(
    network: MGNNetwork, sketch: Sketch, probability: float, phrases: Phrases, scene: PreparedScene
) -> Hypothesis:
    try:
        written, steps = program_of(sketch, phrases, network.world)
    except ProgramError:
        return Hypothesis(probability, fault="the model did not write a complete, well-typed program")
    if not network.inputs.pointers:
        written, steps = program_of(
            align(written, phrases, network.world, keep_order=True), phrases, network.world
        )
    try:
        program, moved, foreign = scene.translator(written)
    except ProgramError as error:
        return Hypothesis(probability, written, fault=str(error))
    places = {anchor: moved[step] for anchor, step in steps.items()}
    return Hypothesis(
        probability, written, *with_subjects_granted(program, places, phrases, scene.world), foreign
    )


def run_hypotheses(
    network: MGNNetwork, hypotheses: Sequence[Hypothesis], scenes: Sequence[PreparedScene]
) -> list[Hypothesis]:
    ran = list(hypotheses)
    programs = {row: one.program for row, one in enumerate(hypotheses) if one.program}
    outcomes = run_programs(network.matcher, list(programs.values()), [scenes[row] for row in programs])
    for row, outcome in zip(programs, outcomes, strict=True):
        if isinstance(outcome, Execution):
            ran[row] = replace(ran[row], execution=outcome)
        else:
            unimplemented = isinstance(outcome, UnimplementedError)
            ran[row] = replace(ran[row], fault=str(outcome), unimplemented=unimplemented)
    return ran


def settle(
    network: MGNNetwork,
    found: Sequence[Hypothesis],
    texts: Sequence[Graph],
    scenes: Sequence[PreparedScene],
    as_captions: bool = False,
) -> list[Hypothesis]:
    """Apply two checks to programs that have run: mentions need distinct objects, and "the X" must exist."""
    bound = with_distinct_objects(network.matcher, found, [text.phrases for text in texts], scenes)
    return check_presuppositions(network.matcher, bound, texts, scenes, as_captions)


def _merged(hypotheses: list[Hypothesis]) -> list[Hypothesis]:
    """Merge the hypotheses that have the same program, and add up their probabilities."""
    distinct: dict[Program | None, Hypothesis] = {}
    for one in [one for one in hypotheses if one.written] or hypotheses[:1]:
        first = distinct.get(one.program)
        distinct[one.program] = (
            replace(first, probability=first.probability + one.probability) if first else one
        )
    return sorted(distinct.values(), key=lambda one: -one.probability)


def _run(
    network: MGNNetwork,
    hypotheses: list[Hypothesis],
    texts: Sequence[Phrases],
    scenes: Sequence[PreparedScene],
) -> list[Hypothesis]:
    """Run the hypotheses. If the model knows ``nearest``, loosen a failing one where that gives an answer."""
    strict = run_hypotheses(network, hypotheses, scenes)
    ran = list(strict)
    for _ in range(_MOST_LOOSENED if "nearest" in network.catalogue.ids else 0):
        looser = {row: new for row, one in enumerate(ran) if (new := _looser(one, texts[row], scenes[row]))}
        outcomes = run_hypotheses(network, list(looser.values()), [scenes[row] for row in looser])
        for row, outcome in zip(looser, outcomes, strict=True):
            ran[row] = outcome
    return [loose if loose.answer else first for first, loose in zip(strict, ran, strict=True)]


def _looser(hypothesis: Hypothesis, phrases: Phrases, scene: PreparedScene) -> Hypothesis | None:
    execution = hypothesis.execution
    if execution is None or (found := loosened(execution, scene.world)) is None:
        return None
    program, moved = found
    span = hypothesis.loosened or hypothesis.span_of(len(execution.values), phrases) or (0, 0)
    steps = {anchor: moved[step] for anchor, step in hypothesis.steps.items()}
    return replace(hypothesis, program=program, steps=steps, execution=None, loosened=span)


def _choose(hypotheses: list[Hypothesis], least_rival: float, as_captions: bool) -> Hypothesis:
    best = hypotheses[0]
    if best.unimplemented or best.written is None:
        return best
    steps = Counter(best.written.steps)
    eligible = [
        one
        for one in hypotheses
        if one.answer and one.written
        if one.probability >= least_rival * best.probability or Counter(one.written.steps) == steps
    ]
    failing = sum(one.probability for one in hypotheses if one.answer is None)
    if not eligible:
        return replace(best, probability=min(failing, 1.0))
    chosen = max(eligible, key=lambda one: one.probability * (_LOOSE if one.loosened else 1))
    # A rival that fails on the scene is less likely to be meant, so it counts half. For a caption it
    # may still give the same verdict, so it does not count.
    agreeing = sum(one.probability for one in hypotheses if one.answer == chosen.answer)
    return replace(
        chosen, probability=min(agreeing / max(1 - failing / (1 if as_captions else 2), 1e-9), 1.0)
    )
