"""Training an MGN model from start to end."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import chain

import torch

from mgn.datasets.parsed_questions import Parsed
from mgn.datasets.records import Question
from mgn.datasets.scenes import Scenes
from mgn.evaluation.answering import check_pairing
from mgn.io.output import PathLike
from mgn.matching.encoders import CustomEncoder, EncoderFactory
from mgn.reasoners.mgn.grounding import GraphGrounding
from mgn.reasoners.mgn.network import MARKERS, words_of
from mgn.reasoners.mgn.reasoner import MGN
from mgn.reasoners.mgn.settings import UNKNOWN, MGNConfig, MGNSettings
from mgn.training.engine.defaults import Defaults
from mgn.training.engine.loop import Run, fit, open_run
from mgn.training.engine.provenance import describe, refuse_model_settings, refuse_tests, training_record
from mgn.training.mgn import preparation
from mgn.training.mgn.correspondence import Correspondence, matching_accuracy
from mgn.training.mgn.examples import TrainingSet
from mgn.training.mgn.generation import Imitation, Reinforce
from mgn.training.mgn.presets import Recipe, make_recipe
from parsers.graphs.features import FeatureTable, spacy_vectors
from parsers.text.lexicon import INEXPRESSIBLE
from programs.catalogue import SPECIAL_TOKENS
from programs.clevr import CLEVR
from programs.errors import InputError
from programs.operations import built_in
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
    encoder: EncoderFactory | None = None,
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
        encoder: makes a graph network for the GIN's place from ``(features, width)``. That is called as
            ``network(x, edge_index, edge_attr=...)``, and gives [nodes, width].
    """
    defaults = Defaults(out)
    recipe = make_recipe(preset, settings, init is not None, defaults)
    start = None if init is None else MGN.load(init, encoder=encoder)
    world = start.world if start and world is None else defaults.world(world or CLEVR)
    world.require_closed("training")
    if start is None:
        tokens = _tokens(world, defaults.keep("operations", list(built_in())))
        if encoder is not None:
            if (settings or {}).get("model.encoder", "custom") != "custom":
                raise InputError("give either encoder= or the setting model.encoder")
            recipe = replace(recipe, model=replace(recipe.model, encoder="custom"))
    else:
        refuse_model_settings(settings)
        if _schema(world) != _schema(start.world):
            raise InputError(
                "a model that is tuned can learn new words, but not new attributes, values or relations"
            )
        implemented = [own for own in world.functions if own.code]
        if missing := [own.name for own in start.world.functions if own not in implemented]:
            raise InputError(f"{init}: uses your function {missing[0]}; give a world= that has it")
        tokens, recipe = start.config.tokens, replace(recipe, model=start.config.settings)
    # CLOSURE's few-shot file, the only one on train scenes, is there to tune on.
    every = chain(questions, validation[0] if validation else ())
    refuse_tests(one for one in every if not (start and one.split == "train" and not one.generated))
    preparation.check_programs(questions, tokens)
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
    wanted = recipe, data, world, history, *([] if encoder is None else [_layers(encoder, recipe.model)])
    with open_run(out, wanted, seed, device, progress, devices=devices, precision=precision) as run:
        run.processes.once(defaults.save)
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
        if start is None:
            config = MGNConfig(world, recipe.model, (*MARKERS, *sorted(words)), tokens=tokens)
            model = _fresh(config, device, encoder)
        else:
            model = _grown(start, world, words, device, encoder)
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


def _tokens(world: World, operations: list[str]) -> tuple[str, ...]:
    """The world's, less those of built-in operations that are newer than the run."""
    known = {*operations, *(function.name for function in world.functions)}
    return (*SPECIAL_TOKENS, *(f.token for f in world.catalogue.functions if f.operation in known))


def _layers(encoder: EncoderFactory, settings: MGNSettings) -> list[str]:
    """What tells one encoder from another, less the addresses that functions print."""
    network = CustomEncoder(encoder, settings.feature_width, settings.node_width)
    return [re.sub(r" at 0x\w+", "", repr(layer)) for layer in network.network.modules()]


def _schema(world: World) -> tuple[object, ...]:
    return world.values, list(world.relations), list(world.classes)


def _fresh(config: MGNConfig, device: str, encoder: EncoderFactory | None) -> MGN:
    settings = config.settings
    if settings.features == "learned" or settings.encoder in ("deal", "none"):
        return MGN(config, device, encoder)
    vectors = spacy_vectors(settings.features, FeatureTable(config.world, 1).words)
    model = MGN(replace(config, pretrained_width=vectors.shape[1]), device, encoder)
    assert isinstance(model.network.grounding, GraphGrounding)
    model.network.grounding.features.vectors.copy_(vectors)
    return model


def _grown(start: MGN, world: World, words: set[str], device: str, encoder: EncoderFactory | None) -> MGN:
    """A copy of ``start`` that has room for new words. Each begins as the unknown word, which it was."""
    known = start.config.vocabulary
    new = sorted(words - set(known))
    model = MGN(replace(start.config, world=world, vocabulary=(*known, *new)), device, encoder)
    weights = start.network.state_dict()
    for name, grown in model.network.state_dict().items():
        table = weights[name]
        if grown.shape != table.shape:  # a table of words, which ends in the vocabulary
            unknown = len(table) - len(known) + known.index(UNKNOWN)
            weights[name] = torch.cat([table, table[unknown].expand(len(new), -1)])
    model.network.load_state_dict(weights)
    return model
