"""Training a parser from start to finish: the pictures, the finder, then the describer."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Literal

import torch

from mgn.formats.model_folder import write_model
from mgn.formats.output import PathLike
from mgn.formats.scenes import read_scenes
from mgn.reasoners.seeing import KIND, ParserConfig, load_parser
from mgn.synthesis.camera import FOCAL_LENGTH, HEIGHT, WIDTH, Camera
from mgn.synthesis.render.picture import Picture
from mgn.synthesis.scenes import RADII
from mgn.training.image.corpus import downloaded_picture, rendered_picture, stored_corpus
from mgn.training.image.describing import Describing
from mgn.training.image.finding import FindingCentres, FindingMasks
from mgn.training.loop import fit, open_run
from mgn.training.schedule import Schedule
from parsers.image.parser import ImageParser
from parsers.image.settings import SIZE, ParserSettings, Viewpoint
from programs.errors import InputError
from programs.world import CLEVR

MAX_VALIDATION = 300
VALIDATIONS = 4  # in each stage; each also writes a checkpoint


@dataclass(frozen=True)
class Preset:
    finder: Literal["heatmap", "maskrcnn"]
    finding: Schedule
    describing: Schedule = Schedule(8000, batch_size=64, learning_rate=3e-3, weight_decay=0.05)


PRESETS = {
    "compact": Preset("heatmap", Schedule(3000, batch_size=24, learning_rate=5e-3, weight_decay=0.03)),
    # The paper gives no schedule.
    "paper": Preset("maskrcnn", Schedule(60_000, batch_size=1, learning_rate=3e-4, weight_decay=0.03)),
}


def clevr_settings(finder: Literal["heatmap", "maskrcnn"] = "heatmap") -> ParserSettings:
    camera, radii = Camera(), tuple(RADII[size] for size in CLEVR.attributes[SIZE])
    return ParserSettings(
        finder,
        {name: tuple(values) for name, values in CLEVR.attributes.items()},
        radii,
        (*radii, *(radius / math.sqrt(2) for radius in radii)),  # the published renderer's cubes are smaller
        Viewpoint(camera.position, camera.axes, FOCAL_LENGTH, (WIDTH, HEIGHT)),
        {name: relation.direction for name, relation in CLEVR.relations.items()},
    )


def train_parser(
    out: PathLike,
    *,
    preset: str = "compact",
    count: int = 5300,
    palette: str = "all",
    images: PathLike | None = None,
    scenes: PathLike | None = None,
    start: PathLike | None = None,
    finder_steps: int | None = None,
    describer_steps: int | None = None,
    seed: int = 0,
    device: str = "cpu",
    workers: int | None = None,
    progress: bool = True,
) -> dict[str, dict[str, float]]:
    """Train a parser into the folder ``out``, or go on with the run that is there.

    Args:
        count: how many pictures to render in ``palette``, or to take at most from ``images`` and their
            ``scenes``. The last tenth, up to 300, chooses the checkpoints.
        start: a parser whose weights to begin with.

    Returns each stage's validation figures.
    """
    if preset not in PRESETS:
        raise InputError(f"there is no preset {preset!r}; choose from {', '.join(PRESETS)}")
    plan = PRESETS[preset]
    finding, describing = _lasting(plan.finding, finder_steps), _lasting(plan.describing, describer_steps)
    picture, count = _pictures(count, palette, images, scenes, seed)
    torch.manual_seed(seed)
    parser = load_parser(start) if start else ImageParser(clevr_settings(plan.finder))
    if parser.settings.finder != plan.finder:
        raise InputError(f"{start}: is no parser of the preset {preset!r}")

    data = {"images": str(images), "scenes": str(scenes)} if images else {"palette": palette}
    options = {"preset": preset, **data, "count": count} | ({"start": str(start)} if start else {})
    options |= {"finder-steps": finding.steps, "describer-steps": describing.steps, "seed": seed}
    with open_run(out, options, seed, device, progress) as run:
        corpus = stored_corpus(run, count, picture, workers)
        held = max(1, min(MAX_VALIDATION, count // 10))
        parts = corpus[:-held], corpus[-held:]
        objective = FindingCentres if plan.finder == "heatmap" else FindingMasks
        figures = {"finder": fit(objective(parser, *parts), finding, run, "finder")}
        figures["describer"] = fit(Describing(parser, *parts), describing, run, "describer")
        record: dict[str, object] = {
            "command": " ".join(
                ["mgn train parser", *(f"--{name} {value}" for name, value in options.items())]
            ),
            "data": f"{count - held} {'images' if images else 'renders'}, and {held} more for validation",
            "seed": seed,
            "validation": figures,
        }
        write_model(out, KIND, ParserConfig(parser.settings, record), parser)
    return figures


def _lasting(schedule: Schedule, steps: int | None) -> Schedule:
    steps = schedule.steps if steps is None else steps
    return replace(schedule, steps=steps, validate_every=max(1, math.ceil(steps / VALIDATIONS)))


def _pictures(
    count: int, palette: str, images: PathLike | None, scenes: PathLike | None, seed: int
) -> tuple[Callable[[int], Picture], int]:
    """What makes each picture, and how many there are."""
    if (images is None) != (scenes is None):
        raise InputError("training on your own images needs both the images and their scenes")
    picture: Callable[[int], Picture] = partial(rendered_picture, palette=palette, seed=seed)
    if images and scenes:
        names = {path.name for path in Path(images).iterdir()}
        known = [scene for scene in read_scenes(scenes).values() if scene.image_filename in names]
        if len(known) < 2:
            raise InputError(f"{images}: holds the images of {len(known)} of the scenes in {scenes}, too few")
        count = min(count, len(known))
        picture = partial(downloaded_picture, scenes=known, folder=Path(images))
    if count < 2:
        raise InputError("a parser needs at least two pictures: one to train on and one to validate")
    return picture, count
