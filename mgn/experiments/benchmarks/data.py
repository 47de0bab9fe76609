"""Benchmarks of generating and reading data."""

import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from mgn.datasets.clevr.conversion import write_questions
from mgn.datasets.clevr.scenes import read_scenes, write_scenes
from mgn.datasets.questions import read_questions
from mgn.experiments.timing import Timing, rate
from mgn.synthesis.dataset import make_questions, make_scenes


def rows(data: Path | None, quick: bool) -> Iterator[Timing]:
    number = 20 if quick else 500
    yield Timing("make scenes", rate(lambda: make_scenes(number), number), "scenes/s")
    scenes = make_scenes(number)
    questions = make_questions(scenes)
    yield Timing("make questions", rate(lambda: make_questions(scenes), len(questions)), "questions/s")

    if data is not None and not quick:
        scenes = read_scenes(data / "clevr/CLEVR_train_scenes.json")
        questions = read_questions(data / "clevr/train_regenerated.json.gz")
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch, "scenes.json")
        write_scenes(path, scenes)
        yield Timing("read scenes", rate(lambda: read_scenes(path), len(scenes)), "scenes/s")
        for form in ("json", "jsonl", "h5"):
            path = Path(scratch, f"questions.{form}")
            write_questions(path, questions)
            yield Timing(
                f"read questions, {form}", rate(partial(read_questions, path), len(questions)), "questions/s"
            )
