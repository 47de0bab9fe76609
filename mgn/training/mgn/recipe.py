"""Training an MGN model from start to end."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import chain

import torch

from mgn.datasets.parsed_questions import Parsed
from mgn.datasets.records import Question
from mgn.datasets.scenes import Scenes
from mgn.evaluation.answering import check_pairing
from mgn.io.output import PathLike
from mgn.reasoners.mgn.grounding import GraphGrounding
from mgn.reasoners.mgn.network import MARKERS, words_of
from mgn.reasoners.mgn.reasoner import MGN
from mgn.reasoners.mgn.settings import UNKNOWN, MGNConfig, MGNSettings
from mgn.training.engine.loop import Run, fit, open_run
from mgn.training.engine.provenance import describe, refuse_model_settings, refuse_tests, training_record
from mgn.training.mgn import preparation
from mgn.training.mgn.correspondence import Correspondence, matching_accuracy
from mgn.training.mgn.examples import TrainingSet
from mgn.training.mgn.generation import Imitation, Reinforce
from mgn.training.mgn.presets import Recipe, make_recipe
from parsers.graphs.features import FeatureTable, spacy_vectors
from parsers.text.lexicon import INEXPRESSIBLE
from programs.clevr import CLEVR
from programs.errors import InputError
from programs.world import World


def train(
    questions: Sequence[Question],
    scenes: Scenes,
    out: PathLike,
    *,
    validation: tuple[Sequence[Question], Scenes] | None = None,
    world: World | None = None,
    preset: str | None = None,
    settings: Mapping[str, object] | None = None,
    init: PathLike | None = None,
    parsed: Parsed | None = None,
    seed: int = 0,
    device: str = "cpu",
    devices: int | None = None,
    precision: str = "auto",
    progress: bool = True,
    command: str | None = None,
) -> MGN:
    """Train a model into the folder ``out``. Called again with the same arguments, it resumes.

    Args:
        validation: questions and scenes to choose checkpoints on. By default, a part of ``questions``.
        world: by default that of ``init``, or else CLEVR's.
        preset, settings: see `make_recipe`.
        init: a model to start from. It keeps its own model settings, and is then marked as not zero-shot.
        parsed: questions from `parse_questions`. If all are there, spaCy is not needed.
        devices, precision: how many processes train, and in which precision; see `launch`.
        command: the command line, to record in the model.
    """
    recipe = make_recipe(preset, settings, tuning=init is not None)
    start = None if init is None else MGN.load(init)
    world = world or (start.world if start else CLEVR)
    if start is not None:
        refuse_model_settings(settings)
        if world.catalogue.tokens != start.world.catalogue.tokens:
            raise InputError(
                "a model that is tuned can learn new words, but not new attributes, values or relations"
            )
        recipe = replace(recipe, model=start.config.settings)

    # CLOSURE's few-shot file, the only one on train scenes, is there to tune on.
    every = chain(questions, validation[0] if validation else ())
    refuse_tests(one for one in every if not (start and one.split == "train" and not one.generated))
    check_pairing(questions, scenes)
    if validation is not None:
        check_pairing(*validation)
    questions = preparation.with_answers(questions, scenes)
    if not any(question.answer is not None for question in questions):
        raise InputError("the questions have neither answers nor programs to learn from")
    if validation is None:
        questions, held = preparation.hold_out(questions)
        held_scenes = scenes
    else:
        held, held_scenes = preparation.shuffle(preparation.with_answers(*validation)), validation[1]
    if not any(question.answer is not None for question in held):
        raise InputError("no validation question has an answer, or a program that gives one")
    if recipe.program_limit is not None:
        questions = preparation.limit_programs(questions, recipe.program_limit, seed)
        # Choosing checkpoints by programs would be more supervision.
        held = preparation.limit_programs(held, 0, seed)

    data = {"training": describe(questions), "validation": describe(held)}
    history = start.config.provenance if start else ()
    wanted = recipe, data, world, history
    with open_run(out, wanted, seed, device, progress, devices=devices, precision=precision) as run:
        parsed = preparation.parse_questions(chain(questions, held), world, parsed, run.progress)
        dataset, validation_set = (
            TrainingSet(questions, scenes, parsed, world),
            TrainingSet(held, held_scenes, parsed, world),
        )
        # Answers alone cannot show that "not" or "nearest" has a program, so such words stay flagged.
        taught, asked = (
            words_of(
                {phrase for example in examples for phrase in example.phrases},
                recipe.model.generator.pointers,
            )
            for examples in (dataset.with_programs, dataset.examples)
        )
        words = taught | (asked - INEXPRESSIBLE)
        torch.manual_seed(seed)
        model = (
            _fresh(world, recipe.model, words, device)
            if start is None
            else _grown(start, world, words, device)
        )
        figures = _stages(model, recipe, dataset, validation_set, run)
        record = training_record(command, seed, data, recipe, figures)
        zero_shot = start is None and not any(question.generated for question in chain(questions, held))
        model.config = replace(model.config, zero_shot=zero_shot, provenance=(*history, record))
        run.processes.once(model.save, out)
    return model


def _stages(
    model: MGN, recipe: Recipe, dataset: TrainingSet, validation: TrainingSet, run: Run
) -> dict[str, dict[str, float]]:
    network, figures = model.network, {}
    if dataset.with_programs and network.grounding is not None and recipe.matcher.steps:
        figures["matcher"] = fit(Correspondence(network, dataset, validation), recipe.matcher, run, "matcher")
    if dataset.with_programs and recipe.programs.steps:
        imitation = Imitation(network, dataset, validation, recipe.recombination, recipe.noise)
        figures["programs"] = fit(imitation, recipe.programs, run, "programs")
    if dataset.with_answers and recipe.answers.steps:
        figures["answers"] = fit(
            Reinforce(network, dataset, validation, recipe.samples), recipe.answers, run, "answers"
        )
    if validation.with_programs and network.grounding is not None:
        figures["final_matching"] = matching_accuracy(network, validation, validation.with_programs)
    return figures


def _fresh(world: World, settings: MGNSettings, words: set[str], device: str) -> MGN:
    config = MGNConfig(world, settings, (*MARKERS, *sorted(words)))
    if settings.features == "learned" or settings.encoder not in ("gin", "gcn"):
        return MGN(config, device)
    vectors = spacy_vectors(settings.features, FeatureTable(world, 1).words)
    model = MGN(replace(config, pretrained_width=vectors.shape[1]), device)
    assert isinstance(model.network.grounding, GraphGrounding)
    model.network.grounding.features.vectors.copy_(vectors)
    return model


def _grown(start: MGN, world: World, words: set[str], device: str) -> MGN:
    """A copy of ``start`` that has room for new words. Each begins as the unknown word, which it was."""
    known = start.config.vocabulary
    new = sorted(words - set(known))
    model = MGN(replace(start.config, world=world, vocabulary=(*known, *new)), device)
    weights = start.network.state_dict()
    for name, grown in model.network.state_dict().items():
        if grown.shape != (table := weights[name]).shape:  # a table of words, which ends in the vocabulary
            weights[name] = table[[*range(len(table)), *[known.index(UNKNOWN) - len(known)] * len(new)]]
    model.network.load_state_dict(weights)
    return model
