"""The stages of training, in their order."""

from collections.abc import Sequence
from itertools import cycle, islice

import torch

from executor.soft.executor import is_soft
from mgn.reasoners.mgn.network import MGNNetwork
from mgn.reasoners.mgn.search import candidates
from mgn.training.engine.loop import Run, fit
from mgn.training.mgn.correspondence import Correspondence, matching_accuracy
from mgn.training.mgn.examples import VALIDATION_SIZE, TrainingExample, TrainingSet
from mgn.training.mgn.generation import Imitation, Reinforce
from mgn.training.mgn.presets import Recipe
from mgn.training.mgn.soft_grounding import AnswerGrounding, Grounded, Reword, WordGrounding
from programs.notation import from_tokens
from programs.operations import OBJECT

Figures = dict[str, dict[str, float]]
_BATCH = 1024


def run_stages(
    network: MGNNetwork,
    recipe: Recipe,
    dataset: TrainingSet,
    validation: TrainingSet,
    run: Run,
    reword: Reword | None = None,
) -> Figures:
    """A stage with no steps, or with no labels of its kind, is left out."""
    figures: Figures = {}
    matcher, words = network.matcher, None
    if matcher is not None and (labelled := _with_programs(dataset)):
        labelled += _about_unasked_words(labelled, dataset)
        words = WordGrounding(
            matcher, labelled, (_with_programs(validation) or labelled)[:VALIDATION_SIZE], reword
        )
    if recipe.matcher.steps and words:
        figures["matcher"] = fit(words, recipe.matcher, run, "matcher")
    elif recipe.matcher.steps and dataset.with_programs and network.grounding is not None:
        figures["matcher"] = fit(Correspondence(network, dataset, validation), recipe.matcher, run, "matcher")

    # Recombination and REINFORCE need the batch engine, which knows a closed world's tokens.
    if dataset.with_programs and recipe.programs.steps:
        recombination = 0.0 if dataset.world.open else recipe.recombination
        imitation = Imitation(network, dataset, validation, recombination, recipe.noise)
        figures["programs"] = fit(imitation, recipe.programs, run, "programs")
    if dataset.with_answers and recipe.answers.steps and not dataset.world.open:
        figures["answers"] = fit(
            Reinforce(network, dataset, validation, recipe.samples), recipe.answers, run, "answers"
        )

    if matcher is not None and recipe.grounding.steps:
        training = _with_written_programs(network, dataset, dataset.with_answers)
        held = _with_written_programs(network, validation, validation.with_answers[:VALIDATION_SIZE])
        if training and held:
            figures["grounding"] = fit(
                AnswerGrounding(matcher, training, held, reword), recipe.grounding, run, "grounding"
            )

    if words and (held := _with_programs(validation)):
        figures["final_matching"] = words.eval().accuracy(held)
    elif validation.with_programs and network.grounding is not None:
        figures["final_matching"] = matching_accuracy(network, validation, validation.with_programs)
    return figures


def _with_programs(dataset: TrainingSet) -> list[Grounded]:
    return [
        Grounded(example.program, dataset.scenes[example.scene], example.answer, example.meant)
        for example in dataset.examples
        if example.program and example.scene >= 0 and is_soft(example.program)
    ]


def _about_unasked_words(labelled: Sequence[Grounded], dataset: TrainingSet) -> list[Grounded]:
    """Programs for a closed world's words that no question has, which the matcher would else never learn."""
    world = dataset.world
    if world.open:
        return []
    asked = {step for example in labelled for step in example.program.steps}
    programs = [
        from_tokens([function.token, *["unique"] * (function.inputs == (OBJECT,)), "scene"], world)
        for function in world.catalogue.functions
        if function not in asked and function.operation in ("filter", "relate", "same", "query")
    ]
    if not programs:
        return []
    count = max(len(labelled) // 2, 8 * len(programs))
    return [Grounded(*pair) for pair in islice(zip(cycle(programs), cycle(dataset.scenes)), count)]


@torch.no_grad()
def _with_written_programs(
    network: MGNNetwork, dataset: TrainingSet, examples: Sequence[TrainingExample]
) -> list[Grounded]:
    """Where a question has no program, the generator's likeliest stands in."""
    programs = {index: example.program for index, example in enumerate(examples)}
    lacking = [index for index, program in programs.items() if program is None]
    for start in range(0, len(lacking), _BATCH):
        some = lacking[start : start + _BATCH]
        texts, scenes = dataset.graphs([examples[index] for index in some], network.eval())
        for row, readings in candidates(network, network(texts, scenes), texts, 1).items():
            programs[some[row]] = next(readings).program
    return [
        Grounded(program, dataset.scenes[example.scene], example.answer, example.meant)
        for example, program in zip(examples, programs.values(), strict=True)
        if program and is_soft(program)
    ]
