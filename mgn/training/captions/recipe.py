"""Training the caption checker, on generated scenes alone."""

import random
from collections.abc import Mapping
from dataclasses import replace

import torch

from mgn.captions.checker import CaptionChecker
from mgn.io.output import PathLike
from mgn.reasoners.paper.caption_settings import ClassifierConfig
from mgn.synthesis.captions import scene_captions
from mgn.synthesis.scenes import make_scene
from mgn.training.captions.objectives import GroundedTruthObjective
from mgn.training.captions.presets import checker_recipe
from mgn.training.engine.defaults import Defaults
from mgn.training.engine.loop import fit, open_run
from mgn.training.engine.provenance import training_record
from programs.clevr import CLEVR
from programs.world import World

CAPTIONS_PER_SCENE = 8  # true captions, and as many false ones


def train_checker(
    out: PathLike,
    *,
    world: World = CLEVR,
    settings: Mapping[str, object] | None = None,
    seed: int = 0,
    device: str = "cpu",
    devices: int | None = None,
    precision: str = "auto",
    progress: bool = True,
    command: str | None = None,
) -> CaptionChecker:
    """Train a caption checker into the folder ``out``. A call with the same arguments resumes the run.

    Args:
        settings: changes such as ``{"scenes": 500, "captions.steps": 200}``. The rest is as for `mgn.train`.
    """
    defaults = Defaults(out)
    recipe, world = checker_recipe(settings, defaults), defaults.world(world)
    config, schedule = ClassifierConfig(world, recipe.model), recipe.captions
    with open_run(out, (world, recipe), seed, device, progress, devices=devices, precision=precision) as run:
        run.record(defaults)
        rng = random.Random(f"caption checker {seed}")
        made = [make_scene(rng, world, min_objects=1) for _ in range(recipe.scenes)]
        captions = scene_captions(rng, made, CAPTIONS_PER_SCENE, world)
        training = [caption for caption in captions if caption.scene % 10]
        validation = [caption for caption in captions if not caption.scene % 10]
        torch.manual_seed(seed)
        checker = CaptionChecker(config, device)
        views = [checker.network.view(scene) for scene in made]
        figures = fit(
            GroundedTruthObjective(checker.network, views, training, validation), schedule, run, "captions"
        )
        data = f"{len(training)} generated captions of generated scenes, with their mentions' objects"
        record = training_record(command, seed, data, recipe, figures)
        checker.config = replace(config, training=record)
        run.processes.once(checker.save, out)
    return checker
