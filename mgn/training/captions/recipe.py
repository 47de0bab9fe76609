"""Training the caption checker, on generated scenes alone."""

import random
from dataclasses import replace

import msgspec
import torch

from mgn.formats.output import PathLike
from mgn.reasoners.captions.checker import CaptionChecker
from mgn.reasoners.captions.settings import ClassifierConfig, ClassifierSettings
from mgn.synthesis.captions import scene_captions
from mgn.synthesis.scenes import make_scene
from mgn.training.captions.objectives import GroundedTruth
from mgn.training.loop import fit, open_run
from mgn.training.schedule import Schedule
from programs.errors import InputError
from programs.world import CLEVR, World

CAPTIONS_PER_SCENE = 8  # true ones, and as many false


def train_checker(
    out: PathLike,
    *,
    scenes: int = 3000,
    steps: int = 1500,
    world: World = CLEVR,
    seed: int = 0,
    device: str = "cpu",
    progress: bool = True,
) -> CaptionChecker:
    """Train into the folder ``out``. Called again with the same arguments, it resumes."""
    if scenes < 10:
        raise InputError(f"training needs at least 10 scenes, not {scenes}")
    config = ClassifierConfig(world, ClassifierSettings())
    schedule = Schedule(steps, batch_size=8, learning_rate=6e-3, validate_every=250)
    with open_run(out, (config, schedule, scenes), seed, device, progress) as run:
        rng = random.Random(f"caption checker {seed}")
        made = [make_scene(rng, world, min_objects=1) for _ in range(scenes)]
        captions = scene_captions(rng, made, CAPTIONS_PER_SCENE, world)
        training = [caption for caption in captions if caption.scene % 10]
        validation = [caption for caption in captions if not caption.scene % 10]
        torch.manual_seed(seed)
        checker = CaptionChecker(config, device)
        views = [checker.network.view(scene) for scene in made]
        figures = fit(GroundedTruth(checker.network, views, training, validation), schedule, run, "captions")
        record = {
            "command": f"mgn caption-truth train --scenes {scenes} --steps {steps} --seed {seed}",
            "seed": seed,
            "data": f"{len(training)} generated captions of generated scenes, with their mentions' objects",
            "schedule": msgspec.to_builtins(schedule),
            "validation": figures,
        }
        checker.config = replace(config, training=record)
        checker.save(out)
    return checker
