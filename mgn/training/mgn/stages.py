"""The stages of training, in their order."""

from collections.abc import Sequence
from itertools import cycle, islice

import torch

from executor.soft.executor import is_soft
from mgn.migrations.runs import matcher_kept
from mgn.reasoners.mgn.network import MGNNetwork
from mgn.reasoners.mgn.search import generate
from mgn.training.engine.loop import Run, fit
from mgn.training.mgn.correspondence import Correspondence, matching_accuracy
from mgn.training.mgn.examples import VALIDATION_SIZE, TrainingExample, TrainingSet
from mgn.training.mgn.generation import Imitation, Reinforce
from mgn.training.mgn.presets import Recipe
from mgn.training.mgn.soft_grounding import AnswerGrounding, Grounded, Reword, WordGrounding
from mgn.training.mgn.tagging import Tagging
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
    tuning: bool = False,
) -> Figures:
    """A stage with no steps, or with no labels of its kind, is left out.

    The matcher comes before the generator, which learns to read its vectors.
    """
    network.to(run.processes.fabric.device)
    figures: Figures = {}
    if network.tagger is not None and recipe.tagger.steps and dataset.with_programs:
        texts, held = ([one.phrases for one in part.with_programs] for part in (dataset, validation))
        tagging = Tagging(network.tagger, texts, (held or texts)[:VALIDATION_SIZE])
        figures["tagger"] = fit(tagging, recipe.tagger, run, "tagger")

    figures |= _train_matcher(network, recipe, dataset, validation, run, reword, tuning)
    if network.tagger is not None:
        dataset.parse_answered(network.tagger)
        validation.parse_answered(network.tagger)

    with matcher_kept(network.matcher):
        figures |= _train_generator(network, recipe, dataset, validation, run)

    if network.matcher is not None and (labelled := _grounded(network, validation, validation.examples)):
        figures["final_matching"] = (
            WordGrounding(network.matcher, network.worlds, labelled, ()).eval().accuracy(labelled)
        )
    elif validation.with_programs and network.grounding is not None:
        figures["final_matching"] = matching_accuracy(network, validation, validation.with_programs)
    return figures


def _train_generator(
    network: MGNNetwork, recipe: Recipe, dataset: TrainingSet, validation: TrainingSet, run: Run
) -> Figures:
    figures: Figures = {}
    if dataset.with_programs and recipe.programs.steps:
        recombination = recipe.recombination if network.tagger is None else 0.0  # its corpora hold their own
        imitation = Imitation(network, dataset, validation, recombination, recipe.noise)
        figures["programs"] = fit(imitation, recipe.programs, run, "programs")
    if dataset.with_answers and recipe.answers.steps:
        reinforce = Reinforce(network, dataset, validation, recipe.samples)
        figures["answers"] = fit(reinforce, recipe.answers, run, "answers")
    return figures


def _train_matcher(
    network: MGNNetwork,
    recipe: Recipe,
    dataset: TrainingSet,
    validation: TrainingSet,
    run: Run,
    reword: Reword | None,
    tuning: bool,
) -> Figures:
    figures: Figures = {}
    matcher = network.matcher
    if matcher is None:
        if recipe.matcher.steps and dataset.with_programs and network.grounding is not None:
            objective = Correspondence(network, dataset, validation)
            figures["matcher"] = fit(objective, recipe.matcher, run, "matcher")
        return figures

    if recipe.matcher.steps and (labelled := _grounded(network, dataset, dataset.examples)):
        labelled += _about_unasked_words(labelled, dataset)
        held = (_grounded(network, validation, validation.examples) or labelled)[:VALIDATION_SIZE]
        figures["matcher"] = fit(
            WordGrounding(matcher, network.worlds, labelled, held, reword), recipe.matcher, run, "matcher"
        )
    if recipe.grounding.steps:
        training, held = (_grounded(network, one, one.with_answers, tuning) for one in (dataset, validation))
        if training and held:
            answering = AnswerGrounding(matcher, network.worlds, training, held[:VALIDATION_SIZE])
            figures["grounding"] = fit(answering, recipe.grounding, run, "grounding")
    return figures


@torch.no_grad()
def _grounded(
    network: MGNNetwork, dataset: TrainingSet, examples: Sequence[TrainingExample], write: bool = False
) -> list[Grounded]:
    """The examples that have a scene and a program. With ``write``, the generator's stands in for none."""
    programs = [example.program for example in examples]
    lacking = [index for index, program in enumerate(programs) if program is None and write]
    for start in range(0, len(lacking), _BATCH):
        some = lacking[start : start + _BATCH]
        texts, scenes = dataset.batch([examples[index] for index in some], network.eval())
        if network.tagger is not None:
            texts = [graph.phrases for graph in network.tagger.parse_all([examples[i].text for i in some])]
        for index, own in zip(some, generate(network, network(texts, scenes), texts, scenes, 1), strict=True):
            programs[index] = own[0].program
    return [
        Grounded(program, dataset.prepared(example.scene, network).scene, example.answer, example.meant)
        for example, program in zip(examples, programs, strict=True)
        if program and example.scene is not None and is_soft(program)
    ]


def _about_unasked_words(labelled: Sequence[Grounded], dataset: TrainingSet) -> list[Grounded]:
    """Programs for the world's listed words that no question has, so that the matcher learns them too."""
    world = dataset.world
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
