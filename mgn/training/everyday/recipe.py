"""Training the `everyday` model from start to end."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import replace

import torch

from mgn.datasets.records import Question
from mgn.datasets.scenes import Scenes
from mgn.io.output import PathLike
from mgn.reasoners.mgn.reasoner import MGN
from mgn.reasoners.mgn.settings import MGNConfig
from mgn.training.engine.defaults import Defaults
from mgn.training.engine.loop import open_run
from mgn.training.engine.provenance import describe_with, refuse_tests, training_record
from mgn.training.everyday.calibrating import calibrated
from mgn.training.everyday.corpus import Corpus
from mgn.training.everyday.grammar import FILES
from mgn.training.everyday.labels import LABELS, find_labels, part_of
from mgn.training.everyday.presets import everyday_recipe
from mgn.training.mgn import preparation
from mgn.training.mgn.examples import TrainingSet
from mgn.training.mgn.open_world import find_scene
from mgn.training.mgn.stages import run_stages
from programs.clevr import CLEVR
from programs.errors import InputError


def train_everyday(
    humans: Sequence[Question],
    questions: Sequence[Question],
    scenes: Scenes,
    out: PathLike,
    *,
    settings: Mapping[str, object] | None = None,
    seed: int = 0,
    device: str = "cpu",
    devices: int | None = None,
    precision: str = "auto",
    progress: bool = True,
    command: str | None = None,
) -> MGN:
    """Train a model that reads people's wording into the folder ``out``. Called again, it resumes.

    Args:
        humans: CLEVR-Humans' training questions. Those without a scene teach only by their labels.
        questions: CLEVR's, with programs.
        scenes: CLEVR's training scenes.
    """
    defaults = Defaults(out)
    recipe = everyday_recipe(settings, defaults)
    tokens = tuple(defaults.keep("everyday tokens", list(CLEVR.catalogue.tokens)))
    refuse_tests([*humans, *questions])
    if not any(find_labels(humans)):
        raise InputError("no question of people's has a label; give the training file of CLEVR-Humans")
    people = [one for one in humans if part_of(one) == "training"]
    held_people = [one for one in humans if part_of(one) == "calibration" and find_scene(one, scenes)]
    preparation.check_programs(questions, CLEVR.catalogue.tokens)
    clevr = preparation.shuffle([one for one in questions if one.program])[: recipe.clevr]
    if len(clevr) < 2:
        raise InputError("CLEVR's questions must come with their programs")
    clevr, held, _ = preparation.split(clevr, scenes, None, None, seed)

    data = {
        "people": describe_with(people, scenes),
        "calibration": describe_with(held_people, scenes),
        "training": describe_with(clevr, scenes),
        "labels and paraphrases": hashlib.sha256(
            b"".join(path.read_bytes() for path in (LABELS, *FILES))
        ).hexdigest(),
    }
    with open_run(out, (recipe, data), seed, device, progress, devices=devices, precision=precision) as run:
        run.processes.once(defaults.save)
        corpus = Corpus(people, clevr, scenes, recipe, seed, run.progress)
        config = MGNConfig(
            CLEVR, recipe.model, corpus.symbols(), zero_shot=False, tokens=tokens, wording=corpus.wording()
        )
        torch.manual_seed(seed)
        model = MGN(config, device)
        examples = [corpus.example(one, one.program) for one in (*held_people, *held)]
        validation = TrainingSet(examples, corpus.scenes, CLEVR)
        figures = run_stages(model.network, recipe, corpus.training_set(recipe.repeats), validation, run)
        record = training_record(command, seed, data, recipe, figures)
        model.config = replace(
            model.config, wording=calibrated(model, held_people, scenes), provenance=(record,)
        )
        run.processes.once(model.save, out)
    return model
