"""Training an MGN on a user's questions: checking the input, and building the corpora."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain
from pathlib import Path

from executor.closing import common_world
from mgn.datasets.gqa.caption_pairs import CaptionPair
from mgn.datasets.parsed_questions import Parsed
from mgn.datasets.records import Question
from mgn.datasets.scenes import Scenes
from mgn.datasets.worlds import GQA, read_world, with_general_world
from mgn.io.model_folder import SHIPPED, find_model
from mgn.io.output import PathLike
from mgn.matching.encoders import CustomEncoder, EncoderFactory
from mgn.migrations.runs import older_token_order, set_aside_replaced_run, upgrade_tuning_run
from mgn.reasoners.mgn.reasoner import MGN, rule_parser
from mgn.reasoners.mgn.settings import MGNConfig, MGNSettings
from mgn.training.engine.defaults import Defaults
from mgn.training.engine.loop import open_run
from mgn.training.engine.provenance import describe_with, refuse_model_settings, refuse_tests, training_record
from mgn.training.mgn import preparation
from mgn.training.mgn.annotation import Annotator, RuleAnnotator
from mgn.training.mgn.corpora import Corpus
from mgn.training.mgn.corpora.gqa import graph_corpora
from mgn.training.mgn.corpora.questions import QuestionCorpus, caption_questions, hold_out_images
from mgn.training.mgn.corpora.tuning import tuning_corpora
from mgn.training.mgn.presets import MGNRecipe, make_recipe
from mgn.training.mgn.recipe import follow_recipe, tag_annotator
from parsers.text.lexicon import rule_lexicon, tagger_lexicon
from programs.catalogue import SPECIAL_TOKENS
from programs.clevr import CLEVR
from programs.errors import InputError
from programs.operations import built_in
from programs.world import World

# With less data than this, a general model is fine-tuned on all of it, and validated on the same questions.
ENOUGH_QUESTIONS, _ENOUGH_SCENES = 300, 30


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
    """Train an MGN into the folder ``out``. A call with the same arguments resumes the run.

    Args:
        validation: questions and scenes to choose checkpoints on. By default, a part of ``questions``.
        world: by default, the world of ``init`` that the scenes belong to. Without ``init``, it is GQA's for
            real scene graphs and CLEVR's otherwise. With a tagger, a question without a scene trains only the
            tagger and the generator.
        preset, settings: see `make_recipe`.
        init: a model to start from. It keeps its own model settings, and is then marked as not zero-shot.
        parsed: questions from `parse_questions`. If all are there, spaCy is not needed.
        devices, precision: how many processes train, and in which precision; see `launch`.
        command: the command line, to record in the model.
        encoder: builds a graph network to replace the GIN, given ``(features, width)``. The network is called
            as ``network(x, edge_index, edge_attr=...)``, and returns [nodes, width].
        captions: with a tagger, true and false phrases about ``scenes``; see `read_caption_pairs`.
    """
    set_aside_replaced_run(Path(out))
    start = None if init is None else _start(init, Path(out), encoder)
    defaults = Defaults(out)
    world = defaults.world(world) if world else _world_of(scenes, start, defaults)
    recipe = make_recipe(preset, settings, start.config.settings if start else None, defaults, world)
    if start is None:
        recipe = _with_encoder(recipe, settings, encoder)
        config = _new_config(recipe, world, questions, defaults)
    else:
        refuse_model_settings(settings)
        recipe, config = (
            replace(recipe, model=start.config.settings),
            _tuned_config(start.config, world, init),
        )
    # CLOSURE's few-shot file, the only one on train scenes, is there to tune on.
    every = chain(questions, validation[0] if validation else ())
    refuse_tests(one for one in every if not (start and one.split == "train" and not one.generated))
    has_tagger = recipe.model.parser == "tagger"
    on_graphs = has_tagger and _schema(world) == _schema(config.world)
    if captions and not has_tagger:
        raise InputError("captions teach only a model that has a tagger; see `mgn caption-truth train`")
    if on_graphs:
        preparation.check_teaching(questions, scenes, "to learn from")
        if validation:
            preparation.check_teaching(*validation, "to validate on")
        are_few = len(questions) < ENOUGH_QUESTIONS or len(scenes) < _ENOUGH_SCENES
        if validation or (start and are_few):
            training, held = questions, validation[0] if validation else questions
        else:
            training, held = hold_out_images(questions, scenes)
        own = QuestionCorpus(training, scenes, held, validation and validation[1])
    else:
        preparation.check_programs(questions, world.catalogue.tokens if has_tagger else config.tokens)
        training, held, held_scenes = preparation.split(
            questions, scenes, validation, recipe.program_limit, seed
        )
        own = QuestionCorpus(training, scenes, held, held_scenes)
    phrases = caption_questions(captions, scenes)

    data = {
        "training": describe_with(training, scenes),
        "validation": describe_with(held, own.validation_scenes or scenes),
    }
    if captions:
        data["captions"] = describe_with(phrases, scenes)
    generated = any(question.generated for question in chain(training, held))
    is_made = on_graphs and recipe.made_questions + recipe.graph_paraphrases > 0
    config = replace(config, zero_shot=start is None and not generated and not is_made)
    layers = [] if encoder is None else [_layers(encoder, recipe.model)]
    wanted = recipe, data, world, config.provenance, *layers
    with open_run(out, wanted, seed, device, progress, devices=devices, precision=precision) as run:
        run.record(defaults)
        corpora: list[Corpus] = [own, QuestionCorpus(phrases, scenes)]
        annotate: Annotator
        if has_tagger:
            texts = (question.question for question in training)
            annotate = tagging = tag_annotator(config, texts, list(scenes.values()), start)
            if start and recipe.rehearsal:
                asked = replace(own, training=[*training, *phrases])
                corpora = tuning_corpora(asked, recipe, tagging, start, on_graphs)
            elif on_graphs:
                corpora = graph_corpora(own, phrases, recipe, tagging)[0]
        else:
            parser = partial(rule_parser, config, mend_typos=False)
            parsed = preparation.parse_missing(chain(training, held), parser, parsed, run.progress)
            annotate = RuleAnnotator(world, parsed, recipe.model.generator.reuse)
        record = partial(training_record, command, seed, data, recipe)
        return follow_recipe(recipe, config, corpora, annotate, run, device, record, start, encoder)


def _start(init: PathLike, out: Path, encoder: EncoderFactory | None) -> MGN:
    """Load the model to fine-tune. For a format 1 run, `clevr` means what is now `clevr-exact`."""
    folder = find_model(init)
    if folder == SHIPPED / "clevr":
        folder = SHIPPED / Defaults(out).keep("shipped clevr", "clevr")
    start = MGN.load(folder, encoder=encoder)
    parts = {name: getattr(start.config.settings, name) for name in ("parser", "least_rival")}
    upgrade_tuning_run(out, parts, start.config.provenance, folder.parent == SHIPPED)
    return start


def _world_of(scenes: Scenes, start: MGN | None, defaults: Defaults) -> World:
    if start is not None:
        return common_world(scenes.values(), start.worlds)
    return defaults.world(read_world(GQA) if any(scene.is_open for scene in scenes.values()) else CLEVR)


def _with_encoder(
    recipe: MGNRecipe, settings: Mapping[str, object] | None, encoder: EncoderFactory | None
) -> MGNRecipe:
    if encoder is None:
        return recipe
    if (settings or {}).get("model.encoder", "custom") != "custom":
        raise InputError("give either encoder= or the setting model.encoder")
    return replace(recipe, model=replace(recipe.model, encoder="custom"))


def _new_config(
    recipe: MGNRecipe, world: World, questions: Sequence[Question], defaults: Defaults
) -> MGNConfig:
    if recipe.model.parser != "tagger":
        world.check_closed("the rule-based parser", "use the preset gqa, which has a tagger")
        tokens = _tokens(world, defaults.keep("operations", _operations(questions)))
        tokens = defaults.keep(
            "tokens", older_token_order(tokens, world) if defaults.predates("tokens") else tokens
        )
        return MGNConfig(
            world, recipe.model, (), tokens=tokens, lexicon=defaults.keep("lexicon", rule_lexicon())
        )
    if recipe.model.features == "learned":
        raise InputError("a tagger needs word vectors: use the preset gqa, or set model.features")
    *others, general = with_general_world(world)
    lexicon = defaults.keep("lexicon", tagger_lexicon())
    return MGNConfig(general, recipe.model, (), other_worlds=tuple(others), lexicon=lexicon)


def _tuned_config(config: MGNConfig, world: World, name: PathLike | None) -> MGNConfig:
    """Put ``world`` in place of the model's world with the same schema. An open world extends it instead."""
    worlds = list(config.worlds)
    place = next((at for at, own in enumerate(worlds) if _schema(own) == _schema(world)), None)
    if place is None:
        raise InputError(
            "a model that is tuned can learn new words, but not new attributes, values or relations"
        )
    implemented = [own for own in world.functions if own.code]
    if missing := [own.name for own in worlds[place].functions if own not in implemented]:
        raise InputError(f"{name}: uses your function {missing[0]}; give a world= that has it")
    if config.settings.parser == "tagger":  # it was trained with its own aliases, not CLEVR's
        added = {alias: word for alias, word in world.aliases.items() if CLEVR.aliases.get(alias) != word}
        world = replace(world, aliases=worlds[place].aliases | added)
    if world.open and world != worlds[place]:
        world = replace(worlds[place].extended_by(world), aliases=world.aliases)
    worlds[place] = world
    return replace(config, world=worlds[-1], other_worlds=tuple(worlds[:-1]))


def _operations(questions: Sequence[Question]) -> list[str]:
    """Return CLEVR's operations and any others in the programs, which answers alone would hardly teach."""
    used = {step.operation for question in questions if question.program for step in question.program.steps}
    table = built_in().values()
    return list(dict.fromkeys(one.name for one in table if one.kernel is not None or one.name in used))


def _tokens(world: World, operations: list[str]) -> tuple[str, ...]:
    """Return the world's tokens for these built-in operations and for its own functions."""
    known = {*operations, *(function.name for function in world.functions)}
    return (*SPECIAL_TOKENS, *(f.token for f in world.catalogue.functions if f.operation in known))


def _layers(encoder: EncoderFactory, settings: MGNSettings) -> list[str]:
    """Describe an encoder's layers, to identify it on resuming. Memory addresses are removed."""
    network = CustomEncoder(encoder, settings.feature_width, settings.node_width)
    return [re.sub(r" at 0x\w+", "", repr(layer)) for layer in network.network.modules()]


def _schema(world: World) -> tuple[object, ...]:
    """Return what a model's weights depend on: the world's listed values, classes and relations."""
    return {attribute: list(labels) for attribute, labels in world.labels.items()}, list(world.relations)
