"""Training a parser from start to finish: the pictures, the finder, then the describer."""

import math
from collections.abc import Callable, Mapping
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Literal

import torch

from executor.scene import Scene
from mgn.datasets.clevr.scenes import read_scenes
from mgn.datasets.image_folder import ImageFolder
from mgn.io.model_folder import write_model
from mgn.io.output import PathLike
from mgn.perception.image_parser import KIND, ParserConfig, load_parser
from mgn.synthesis.camera import FOCAL_LENGTH, HEIGHT, WIDTH, Camera
from mgn.synthesis.render.picture import RenderedImage
from mgn.synthesis.scenes import RADII
from mgn.training.engine.defaults import Defaults
from mgn.training.engine.loop import fit, open_run
from mgn.training.engine.provenance import Digests, content_digest, training_record
from mgn.training.engine.settings import changed
from mgn.training.image.corpus import downloaded_picture, rendered_picture, stored_corpus
from mgn.training.image.describing import DescriberObjective
from mgn.training.image.finding import HeatmapObjective, MaskRCNNObjective
from mgn.training.image.presets import PRESETS
from parsers.image.parser import ImageParser
from parsers.image.settings import SIZE, ParserSettings, Viewpoint
from programs.clevr import CLEVR
from programs.errors import InputError

MAX_VALIDATION = 300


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
    palette: str = "all",
    images: PathLike | None = None,
    scenes: PathLike | None = None,
    workers: int | None = None,
    preset: str = "default",
    settings: Mapping[str, object] | None = None,
    init: PathLike | None = None,
    seed: int = 0,
    device: str = "cpu",
    devices: int | None = None,
    precision: str = "auto",
    progress: bool = True,
    command: str | None = None,
) -> dict[str, dict[str, float]]:
    """Train an image parser into the folder ``out``, or resume the run that is there.

    Args:
        palette: the palette to render in, unless a folder of ``images`` and their ``scenes`` file are given.
        workers: how many threads render.
        preset, settings: "default" or "paper", and changes such as ``{"pictures": 500, "finder.steps": 99}``.
        init: a parser whose weights to begin with. The rest is as for `mgn.train`.

    Returns each stage's validation figures.
    """
    defaults = Defaults(out)
    recipe = changed(defaults.presets("parser", PRESETS), preset, settings)
    picture, count, files = _pictures(recipe.pictures, palette, images, scenes, seed)
    torch.manual_seed(seed)
    parser = load_parser(init) if init else ImageParser(clevr_settings(recipe.architecture))
    if parser.settings.finder != recipe.architecture:
        raise InputError(f"{init}: its finder differs from that of the preset {preset!r}; use its own preset")

    sources = [source and str(source) for source in (palette, images, scenes, init)]
    wanted = recipe, count, sources, Digests(pictures=content_digest(files))
    with open_run(out, wanted, seed, device, progress, devices=devices, precision=precision) as run:
        run.record(defaults)
        corpus = stored_corpus(run, count, picture, workers)
        held = max(1, min(MAX_VALIDATION, count // 10))
        parts = corpus[:-held], corpus[-held:]
        objective = HeatmapObjective if recipe.architecture == "heatmap" else MaskRCNNObjective
        figures = {"finder": fit(objective(parser, *parts), recipe.finder, run, "finder")}
        figures["describer"] = fit(DescriberObjective(parser, *parts), recipe.describer, run, "describer")
        data = f"{count - held} {'images' if images else 'renders'}, and {held} more for validation"
        record = training_record(command, seed, data, recipe, figures)
        record |= {"palette": None if images else palette, "init": init and str(init)}
        run.processes.once(write_model, out, KIND, ParserConfig(parser.settings, record), parser)
    return figures


def _pictures(
    count: int, palette: str, images: PathLike | None, scenes: PathLike | None, seed: int
) -> tuple[Callable[[int], RenderedImage], int, list[Scene | Path]]:
    """Return a function that gives each picture, their number, and the scenes and files that it reads."""
    if (images is None) != (scenes is None):
        raise InputError("training on your own images needs both the images and their scenes")
    picture: Callable[[int], RenderedImage] = partial(rendered_picture, palette=palette, seed=seed)
    if not (images and scenes):
        return picture, count, []
    folder = ImageFolder(images)
    known = [(scene, path) for scene in read_scenes(scenes, CLEVR).values() if (path := folder.find(scene))]
    if len(known) < 2:
        raise InputError(
            f"{images}: has images for {len(known)} of the scenes in {scenes}, but training needs 2"
        )
    return partial(downloaded_picture, known=known), min(count, len(known)), list(chain(*known[:count]))
