"""Benchmarks of the renderer and the image parser, including PNG input and output."""

import tempfile
from collections.abc import Iterator
from itertools import count
from pathlib import Path

from mgn.experiments.timing import Timing, rate
from mgn.perception.image_parser import SceneParser
from mgn.synthesis.dataset import make_scenes
from mgn.synthesis.render.folder import render_images
from mgn.synthesis.render.picture import render

UNIT = "images/s"


def rows(data: Path | None, quick: bool) -> Iterator[Timing]:
    scenes = list(make_scenes(4 if quick else 40, visible=True).values())
    yield Timing(
        "render in memory", rate(lambda: [render(scene).image.shape for scene in scenes], len(scenes)), UNIT
    )
    with tempfile.TemporaryDirectory() as scratch:
        folders = (Path(scratch, str(number)) for number in count())  # a reused folder would be resumed
        to_files = rate(lambda: render_images(scenes, next(folders), workers=1), len(scenes))
        yield Timing("render to PNG files", to_files, UNIT)

        folder = Path(scratch, "0") if data is None else data / "clevr/images/train"
        paths, parser = sorted(folder.glob("*.png"))[: len(scenes)], SceneParser()
        yield Timing("parse PNG files", rate(lambda: list(parser.see_all(paths)), len(paths)), UNIT)
