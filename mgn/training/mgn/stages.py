"""Running the stages of MGN's training in order."""

from collections.abc import Sequence
from itertools import cycle, islice

import torch

from executor.soft.executor import is_soft
from mgn.migrations.runs import matcher_kept
from mgn.reasoners.mgn.network import MGNNetwork
from mgn.reasoners.mgn.reasoner import MGN
from mgn.reasoners.mgn.search import generate
from mgn.training.engine.loop import Objective, Run, fit
from mgn.training.engine.schedule import Schedule
from mgn.training.mgn.correspondence import Correspondence, matching_accuracy
from mgn.training.mgn.examples import VALIDATION_SIZE, TrainingExample, TrainingSet
from mgn.training.mgn.generation import GeneratorObjective, Imitation
from mgn.training.mgn.presets import MGNRecipe
from mgn.training.mgn.program_search import find_programs
from mgn.training.mgn.reinforce import Reinforce
from mgn.training.mgn.soft_grounding import AnswerGrounding, GroundingExample, Reword, WordGrounding
from mgn.training.mgn.tagging import Tagging
from mgn.training.mgn.word_learning import WordLearning
from programs.notation import from_tokens
from programs.operations import OBJECT

Figures = dict[str, dict[str, float]]
_BATCH = 1024
_MOST_SEARCHED = 2000  # texts, in one round


def run_stages(
    model: MGN,
    recipe: MGNRecipe,
    dataset: TrainingSet,
    validation: TrainingSet,
    run: Run,
    reword: Reword | None = None,
    tuning: bool = False,
) -> Figures:
    """Train each stage, skipping those with no steps or no labels of their kind.

    The matcher comes before the generator, which learns to read its vectors. Both then learn from answers.
    """
    network = model.network.to(run.processes.fabric.device)
    figures: Figures = {}
    if network.tagger is not None and recipe.tagger.steps and dataset.tagged:
        texts, held = ([one.phrases for one in part.tagged] for part in (dataset, validation))
        tagging = Tagging(network.tagger, texts, (held or texts)[:VALIDATION_SIZE])
        figures["tagger"] = fit(tagging, recipe.tagger, run, "tagger")
    figures |= _train_matcher(network, recipe, dataset, validation, run, reword)
    if network.tagger is not None:
        dataset.parse_answered(model)
        validation.parse_answered(model)

    imitation = None
    if dataset.with_programs and (recipe.programs.steps or recipe.rehearsal):
        # With a tagger, the corpora already hold recombined examples.
        recombination = recipe.recombination if network.tagger is None else 0.0
        imitation = Imitation(network, dataset, validation, recombination, recipe.noise)
    only_rehearsed = recipe.rehearsal and not dataset.with_given_programs
    if imitation and recipe.programs.steps and not only_rehearsed:
        figures["programs"] = _fit_generator(imitation, recipe.programs, run, "programs")

    for number in range(1, recipe.rounds + 1 if dataset.with_answers else 0):
        suffix = "" if number == 1 else f"-{number}"
        some = dataset.with_some_answers(_MOST_SEARCHED, number) if recipe.search else dataset
        if grounding := _ground_answers(model, recipe, some, validation, run, tuning, f"grounding{suffix}"):
            figures["grounding"] = grounding
        if recipe.answers.steps:
            reinforce = Reinforce(
                network, some, validation, recipe.samples, imitation if recipe.rehearsal else None
            )
            if recipe.search:
                found = find_programs(network, reinforce.texts, recipe.search, run.progress)
                reinforce.found = dict(zip(reinforce.texts, found, strict=True))
            figures["answers"] = _fit_generator(reinforce, recipe.answers, run, f"answers{suffix}")

    if network.matcher is not None and (labelled := _grounded(network, validation, validation.examples)):
        figures["final_matching"] = (
            WordGrounding(network.matcher, network.worlds, labelled, ()).eval().accuracy(labelled)
        )
    elif validation.with_programs and network.grounding is not None:
        figures["final_matching"] = matching_accuracy(network, validation, validation.with_programs)
    return figures


def _fit_generator(
    objective: GeneratorObjective, schedule: Schedule, run: Run, stage: str
) -> dict[str, float]:
    with matcher_kept(objective.network.matcher):
        return fit(objective, schedule, run, stage)


def _train_matcher(
    network: MGNNetwork,
    recipe: MGNRecipe,
    dataset: TrainingSet,
    validation: TrainingSet,
    run: Run,
    reword: Reword | None,
) -> Figures:
    matcher = network.matcher
    objective: Objective | None = None
    if not recipe.matcher.steps:
        return {}
    if matcher is None and dataset.with_programs and network.grounding is not None:
        objective = Correspondence(network, dataset, validation)
    elif matcher is not None and (labelled := _grounded(network, dataset, dataset.examples)):
        labelled += _about_unasked_words(labelled, dataset)
        held = (_grounded(network, validation, validation.examples) or labelled)[:VALIDATION_SIZE]
        objective = WordGrounding(matcher, network.worlds, labelled, held, reword)
    return {"matcher": fit(objective, recipe.matcher, run, "matcher")} if objective else {}


def _ground_answers(
    model: MGN,
    recipe: MGNRecipe,
    dataset: TrainingSet,
    validation: TrainingSet,
    run: Run,
    tuning: bool,
    stage: str,
) -> dict[str, float] | None:
    """Train the matcher on answers. Fine-tuning with a tagger learns only word offsets, to forget nothing."""
    network, matcher = model.network, model.network.matcher
    if matcher is None or not recipe.grounding.steps:
        return None
    training, held = (_grounded(network, one, one.with_answers, tuning) for one in (dataset, validation))
    if not training:
        return None
    kind = WordLearning if tuning and network.tagger is not None else AnswerGrounding
    objective = kind(matcher, network.worlds, training, (held or training)[:VALIDATION_SIZE])
    figures = fit(objective, recipe.grounding, run, stage)
    return objective.keep_needed(model.config) if isinstance(objective, WordLearning) else figures


@torch.no_grad()
def _grounded(
    network: MGNNetwork, dataset: TrainingSet, examples: Sequence[TrainingExample], write: bool = False
) -> list[GroundingExample]:
    """Return the examples with a scene and a program. With ``write``, missing programs are generated."""
    programs = [example.program for example in examples]
    lacking = [index for index, program in enumerate(programs) if program is None and write]
    for start in range(0, len(lacking), _BATCH):
        some = lacking[start : start + _BATCH]
        texts, scenes = dataset.batch([examples[index] for index in some], network.eval())
        for index, own in zip(some, generate(network, network(texts, scenes), texts, scenes, 1), strict=True):
            programs[index] = own[0].program
    return [
        GroundingExample(
            program,
            dataset.prepared(example.scene, network).scene,
            example.answer,
            example.meant,
            example.text,
        )
        for example, program in zip(examples, programs, strict=True)
        if program and example.scene is not None and is_soft(program)
    ]


def _about_unasked_words(
    labelled: Sequence[GroundingExample], dataset: TrainingSet
) -> list[GroundingExample]:
    """Add examples for the world's listed words that no question has, so that the matcher learns them."""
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
    return [GroundingExample(*pair) for pair in islice(zip(cycle(programs), cycle(dataset.scenes)), count)]
