"""Training a DEAL model from start to end."""

import random
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import chain
from typing import Any

import numpy as np
import torch

from mgn.datasets.records import Question
from mgn.datasets.region_store import RegionStore
from mgn.datasets.scenes import Scenes
from mgn.datasets.worlds import defaults_for
from mgn.evaluation.answering import check_pairing
from mgn.io.output import PathLike
from mgn.perception.detectors import open_detector
from mgn.perception.hub_detector import DEFAULT_DETECTOR
from mgn.perception.image_parser import DEFAULT_PARSER
from mgn.reasoners.deal.lexicon import SharedLexicon
from mgn.reasoners.deal.reasoner import DEAL
from mgn.reasoners.deal.settings import DEALConfig, RegionSpec, scene_reader
from mgn.reasoners.deal.words import split_words, word_pairs
from mgn.training.deal import fresh
from mgn.training.deal.curriculum import Stage, by_length, easy_programs, lessons
from mgn.training.deal.examples import (
    DEALExample,
    Pictures,
    common_facts,
    hold_out,
    make_examples,
    source_of,
)
from mgn.training.deal.fresh_graphs import GraphAugmentation
from mgn.training.deal.objective import DEALObjective
from mgn.training.deal.presets import PRESETS, DEALRecipe
from mgn.training.engine.defaults import Defaults
from mgn.training.engine.loop import fit, open_run
from mgn.training.engine.provenance import (
    describe_with,
    refuse_model_settings,
    refuse_tests,
    training_record,
)
from mgn.training.engine.settings import changed
from programs.clevr import CLEVR
from programs.errors import InputError
from programs.world import World

_SCALE_SAMPLE = 2000  # examples from which the features' means and deviations are estimated
_LEARNED_WORDS = 600  # the vocabulary size of a model with a lexicon


def train_deal(
    questions: Sequence[Question],
    pictures: Pictures,
    out: PathLike,
    *,
    validation: tuple[Sequence[Question], Pictures] | None = None,
    detector: str | None = None,
    world: World | None = None,
    preset: str | None = None,
    settings: Mapping[str, object] | None = None,
    init: PathLike | None = None,
    seed: int = 0,
    device: str = "cpu",
    devices: int | None = None,
    precision: str = "auto",
    progress: bool = True,
    command: str | None = None,
) -> DEAL:
    """Train DEAL on answers into the folder ``out``. A call with the same arguments resumes the run.

    Args:
        questions: with the preset "gqa", one that lacks its answer or its scene still serves as a template.
        pictures: the questions' scenes, their stored regions, or the folder of their images.
        validation: questions and pictures to choose checkpoints on. By default, a part of ``questions``.
        detector: what finds the regions of images: an image parser or a model on the hub. By default
            the shipped parser, and DETR for GQA and VQAv2.
        preset, settings: "default" (small), "skills" or "gqa" (which need programs) or "paper", and changes
            such as ``{"all.steps": 500}``.
        init: a model to start from. It keeps its own model settings, and learns new words and answers.
        devices, precision: as for `mgn.train`.
        command: the command line, to record in the model.
    """
    defaults = Defaults(out)
    recipe = changed(defaults.presets("deal", PRESETS), preset or "default", settings)
    start = None if init is None else DEAL.load(init, device)
    if start is not None:
        refuse_model_settings(settings)
        if isinstance(pictures, Scenes) != (start.config.region_spec.reads == "scenes"):
            raise InputError(
                f"{init}: was trained on {start.config.region_spec.reads}, and can be tuned only on those"
            )
        recipe = replace(recipe, model=start.config.settings)
        detector = detector or start.config.region_spec.detector
    world = start.world if start else defaults.world(world or CLEVR)
    if recipe.fresh_scenes and not isinstance(pictures, Scenes):
        raise InputError("fresh scenes have no pictures; train on scenes, or set fresh_scenes=0")
    graphs = (
        pictures if isinstance(pictures, Scenes) and defaults_for(world).deal_features == "facts" else None
    )
    if recipe.model.lexicon and graphs is None:
        raise InputError(
            "a model with a lexicon reads scene graphs; train on scenes, in an open world such as gqa"
        )
    refilling = GraphAugmentation(questions, graphs) if graphs is not None and recipe.fresh_scenes else None
    questions = refilling.answered if refilling else questions
    detector = _detector(pictures, detector, photographs=any(question.origin for question in questions))
    parts = [(questions, pictures), *([validation] if validation else [])]
    for some, theirs in parts:
        _check(some, theirs, detector)
        if isinstance(theirs, Scenes) != isinstance(pictures, Scenes):
            raise InputError("training and validation must both be on scenes, or neither")

    data = {
        name: describe_with(some, source_of(theirs))
        for name, (some, theirs) in zip(("training", "validation"), parts, strict=False)
    }
    if refilling:
        data["wordings"] = refilling.digests()
    history = start.config.provenance if start else ()
    wanted = recipe, data, world, detector, history
    with open_run(out, wanted, seed, device, progress, devices=devices, precision=precision) as run:
        run.record(defaults)
        finder = open_detector(detector, device) if detector else None
        facts = start.config.region_spec.facts if start else ()
        lexicon = SharedLexicon(recipe.model.lexicon, world) if recipe.model.lexicon else None
        if start is None and graphs is not None and not lexicon:
            facts = common_facts(questions, graphs)
        made = [
            make_examples(some, theirs, world, finder, run.progress, facts, lexicon) for some, theirs in parts
        ]
        examples, held = made if validation else hold_out(made[0])
        first = examples[0].regions
        widths = first.features.shape[1], first.positions.shape[1]
        region_spec = RegionSpec(
            "scenes" if isinstance(pictures, Scenes) else "regions", *widths, detector, facts
        )
        if refilling:
            seen = refilling.extend(examples, held, scene_reader(world, facts, lexicon), recipe, world, seed)
            stages = list(by_length(recipe, seen, held))
        else:
            stages, seen = _stages(recipe, examples, held, world, seed)
        torch.manual_seed(seed)
        model = _grown(start, recipe, seen) if start else _untrained(recipe, world, region_spec, seen, device)
        if (
            model.config.region_spec != region_spec
            or held[0].regions.features.shape[1] != region_spec.features
        ):
            raise InputError("the model, the training data and the validation data need regions of one kind")

        figures = {
            stage.name: fit(
                DEALObjective(model, stage.recipe, stage.examples, stage.validation),
                stage.schedule,
                run,
                stage.name,
            )
            for stage in stages
        }
        record = training_record(command, seed, data, recipe, figures)
        zero_shot = start is None and not any(example.question.generated for example in chain(seen, held))
        model.config = replace(model.config, zero_shot=zero_shot, provenance=(*history, record))
        run.processes.once(model.save, out)
    return model


def _stages(
    recipe: DEALRecipe, examples: list[DEALExample], held: list[DEALExample], world: World, seed: int
) -> tuple[list[Stage], list[DEALExample]]:
    """Return the stages, and all the examples that they train on."""
    questions, small, more = [example.question for example in examples], [], []
    if recipe.fresh_scenes:
        questions = fresh.wordings(questions, recipe, world, seed)
        small = fresh.for_lessons(questions, recipe, world, seed) if recipe.lesson.steps else []
        more = fresh.for_main_stage(questions, recipe, world, seed)
    if recipe.ill_posed:
        held = held + fresh.for_validation([example.question for example in held], recipe, world, seed)
    taught = lessons(recipe, examples + small, easy_programs(questions)) if recipe.lesson.steps else ()
    return [*taught, *by_length(recipe, examples + more, held)], examples + small + more


def _detector(pictures: Pictures, named: str | None, photographs: bool) -> str | None:
    """Choose the detector that will find the regions of the model's images."""
    if isinstance(pictures, Scenes):
        if named:
            raise InputError("a detector looks at images, but these questions come with scenes")
        return None
    default = DEFAULT_DETECTOR if photographs else DEFAULT_PARSER
    return named or (pictures.detector if isinstance(pictures, RegionStore) else default)


def _check(questions: Sequence[Question], pictures: Pictures, detector: str | None) -> None:
    if not questions:
        raise InputError("there are no questions to learn from")
    refuse_tests(questions)
    if isinstance(pictures, Scenes):
        check_pairing(questions, pictures)
    elif isinstance(pictures, RegionStore):
        pictures.check_detector(detector)
    else:
        check_pairing(questions, None, pictures)


def _taught(recipe: DEALRecipe, examples: Sequence[DEALExample]) -> dict[str, Any]:
    """Return the fields of a model's config that are derived from ``examples``."""
    texts = () if recipe.model.bert else {example.question.question for example in examples}
    earned: Counter[str] = Counter()
    for example in examples:
        earned.update(example.question.credits)
    words = Counter(word for text in sorted(texts) for word in split_words(text))
    # A lexicon gives any word a meaning, so that new pairs of words are no cause for a warning.
    most, paired = (_LEARNED_WORDS, ()) if recipe.model.lexicon else (None, texts)
    return {
        "vocabulary": tuple(sorted(word for word, _ in words.most_common(most))),
        "answers": tuple(sorted(answer for answer, _ in earned.most_common(recipe.answers))),
        "word_pairs": tuple(sorted({pair for text in paired for pair in word_pairs(text)})),
    }


def _grown(start: DEAL, recipe: DEALRecipe, examples: Sequence[DEALExample]) -> DEAL:
    """Copy ``start``, adding untrained rows for the words and answers that it lacks."""
    joined: dict[str, Any] = {
        name: tuple(dict.fromkeys(getattr(start.config, name) + new))
        for name, new in _taught(recipe, examples).items()
    }
    if not start.config.word_pairs:
        # The model recorded no word pairs. With only the new ones, its old wording would seem unfamiliar.
        del joined["word_pairs"]
    config = replace(start.config, **joined)
    model = DEAL(config, start.device)
    weights = model.network.state_dict()
    for name, learned in start.network.state_dict().items():
        weights[name][: len(learned)] = learned
    return model


def _untrained(
    recipe: DEALRecipe, world: World, region_spec: RegionSpec, examples: Sequence[DEALExample], device: str
) -> DEAL:
    """Build an untrained model whose vocabulary, answers and feature scaling come from ``examples``."""
    model = DEAL(DEALConfig(world, recipe.model, region_spec, **_taught(recipe, examples)), device)
    if lexicon := model.network.lexicon:
        model.config = replace(model.config, vectors_sha256=lexicon.digest)
    sample = random.Random(0).sample(examples, min(len(examples), _SCALE_SAMPLE))
    for part in ("features", "positions"):
        rows = np.concatenate([getattr(example.regions, part)[: recipe.model.regions] for example in sample])
        if len(rows):
            getattr(model.network, part).fit(torch.as_tensor(rows).float())
    return model
