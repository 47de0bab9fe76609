"""Training an MGN model from start to end."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import chain

import torch

from mgn.datasets.gqa.caption_pairs import CaptionPair
from mgn.datasets.parsed_questions import Parsed
from mgn.datasets.records import Question
from mgn.datasets.scenes import Scenes
from mgn.datasets.worlds import GQA, read_world
from mgn.io.model_folder import SHIPPED, find_model
from mgn.io.output import PathLike
from mgn.matching.encoders import CustomEncoder, EncoderFactory
from mgn.reasoners.mgn.everyday import calibration
from mgn.reasoners.mgn.grounding import GraphGrounding
from mgn.reasoners.mgn.network import MARKERS, words_of
from mgn.reasoners.mgn.reasoner import MGN
from mgn.reasoners.mgn.settings import UNKNOWN, MGNConfig, MGNSettings
from mgn.training.engine.defaults import Defaults
from mgn.training.engine.loop import fit, open_run
from mgn.training.engine.provenance import describe_with, refuse_model_settings, refuse_tests, training_record
from mgn.training.mgn import open_world, preparation
from mgn.training.mgn.examples import TrainingSet
from mgn.training.mgn.judging import Judging
from mgn.training.mgn.presets import make_recipe
from mgn.training.mgn.stages import run_stages
from parsers.graphs.features import FeatureTable, spacy_vectors
from parsers.text.lexicon import INEXPRESSIBLE
from parsers.text.tagger import split_words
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
    captions: Sequence[CaptionPair] = (),
) -> MGN:
    """Train a model into the folder ``out``. Called again with the same arguments, it resumes.

    Args:
        validation: questions and scenes to choose checkpoints on. By default, a part of ``questions``.
        world: by default that of ``init``, or else GQA's for its files, or CLEVR's. In an open world,
            a question without a scene teaches only the text parser and the generator.
        preset, settings: see `make_recipe`.
        init: a model to start from. It keeps its own model settings, and is then marked as not zero-shot.
        parsed: questions from `parse_questions`. If all are there, spaCy is not needed.
        devices, precision: how many processes train, and in which precision; see `launch`.
        command: the command line, to record in the model.
        encoder: makes a graph network for the GIN's place from ``(features, width)``. That is called as
            ``network(x, edge_index, edge_attr=...)``, and gives [nodes, width].
        captions: in an open world, true and false phrases about ``scenes``, from `read_caption_pairs`.
    """
    defaults = Defaults(out)
    if init is not None and find_model(init) == SHIPPED / "clevr":
        # A run goes on from the model that it began with.
        init = SHIPPED / defaults.keep("shipped clevr", "clevr")
    start = None if init is None else MGN.load(init, encoder=encoder)
    world = start.world if start and world is None else defaults.world(world or _world_of(questions, scenes))
    recipe = make_recipe(preset, settings, init is not None, defaults, world.open)
    if start is None:
        if world.open and recipe.model.features == "learned":
            raise InputError("an open world needs word vectors: use the preset gqa, or set model.features")
        tokens = _tokens(world, defaults.keep("operations", _operations(questions)))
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
    if world.open:
        held_scenes = validation[1] if validation else scenes
        questions, held = (
            (questions, list(validation[0])) if validation else open_world.hold_out(questions, scenes)
        )
    else:
        preparation.check_programs(questions, tokens)
        questions, held, held_scenes = preparation.split(
            questions, scenes, validation, recipe.program_limit, seed
        )

    data = {"training": describe_with(questions, scenes), "validation": describe_with(held, held_scenes)}
    if captions:
        data["captions"] = describe_with(_as_questions(captions, scenes, world), scenes)
    history = start.config.provenance if start else ()
    wanted = recipe, data, world, history, *([] if encoder is None else [_layers(encoder, recipe.model)])
    with open_run(out, wanted, seed, device, progress, devices=devices, precision=precision) as run:
        run.processes.once(defaults.save)
        if world.open:
            corpus = open_world.Corpus([(questions, scenes), (held, held_scenes)], world, recipe, start, run)
            model, figures = open_world.train_open(corpus, start, run, device, encoder)
            if captions and recipe.captions.steps:
                judging = Judging(model.network, captions, scenes, seed)
                figures["captions"] = fit(judging, recipe.captions, run, "captions")
        else:
            if start and start.config.wording:
                parsed = preparation.parse_as_typed(chain(questions, held), start.config, world)
            else:
                parsed = preparation.parse_questions(chain(questions, held), world, parsed, run.progress)
            dataset = TrainingSet.of(questions, scenes, parsed, world)
            words = _words(dataset, recipe.model.generator.pointers)
            torch.manual_seed(seed)
            if start is None:
                config = MGNConfig(world, recipe.model, (*MARKERS, *sorted(words)), tokens=tokens)
                model = _fresh(config, device, encoder)
            else:
                model = _grown(start, world, words, device, encoder)
                if wording := start.config.wording:
                    said = (calibration.words_of(example.phrases, world) for example in dataset.examples)
                    model.config = replace(model.config, wording=calibration.with_followers(wording, said))
            held_set = TrainingSet.of(held, held_scenes, parsed, world)
            figures = run_stages(model.network, recipe, dataset, held_set, run)
        record = training_record(command, seed, data, recipe, figures)
        generated = any(question.generated for question in chain(questions, held))
        zero_shot = start is None and not generated and not (world.open and recipe.made_questions)
        model.config = replace(model.config, zero_shot=zero_shot, provenance=(*history, record))
        run.processes.once(model.save, out)
    return model


def _as_questions(captions: Sequence[CaptionPair], scenes: Scenes, world: World) -> list[Question]:
    """Their faults should not show only in the last stage."""
    if not world.open:
        raise InputError("captions teach only the model of an open world; see `mgn caption-truth train`")
    questions = [
        Question(text, number, pair.image_index, answer=answer)
        for number, pair in enumerate(captions)
        for text, answer in ((pair.true, "yes"), (pair.false, "no"))
    ]
    for question in questions:
        if question.image_index not in scenes or not split_words(question.question)[0]:
            raise InputError(
                f"caption pair {question.question_index} has no words, or its image has no scene"
            )
    return questions


def _world_of(questions: Sequence[Question], scenes: Scenes) -> World:
    from_gqa = any(question.origin for question in questions[:1]) and any(
        scene.is_open for scene in scenes.values()
    )
    return read_world(GQA) if from_gqa else CLEVR


def _words(dataset: TrainingSet, pointers: bool) -> set[str]:
    """Answers alone cannot show that "not" or "nearest" has a program, so such words stay flagged."""
    taught, asked = (
        words_of({phrase for example in examples for phrase in example.phrases}, pointers)
        for examples in (dataset.with_programs, dataset.examples)
    )
    return taught | (asked - INEXPRESSIBLE)


def _operations(questions: Sequence[Question]) -> list[str]:
    """CLEVR's, and any other that a program has: answers alone would hardly teach those."""
    used = {step.operation for question in questions if question.program for step in question.program.steps}
    table = built_in().items()
    return [name for name, operation in table if operation.kernel is not None or name in used]


def _tokens(world: World, operations: list[str]) -> tuple[str, ...]:
    """The world's, for these built-in operations and its own functions."""
    known = {*operations, *(function.name for function in world.functions)}
    return (*SPECIAL_TOKENS, *(f.token for f in world.catalogue.functions if f.operation in known))


def _layers(encoder: EncoderFactory, settings: MGNSettings) -> list[str]:
    """What tells one encoder from another, less the addresses that functions print."""
    network = CustomEncoder(encoder, settings.feature_width, settings.node_width)
    return [re.sub(r" at 0x\w+", "", repr(layer)) for layer in network.network.modules()]


def _schema(world: World) -> tuple[object, ...]:
    return world.values, list(world.relations), world.open or list(world.classes)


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
