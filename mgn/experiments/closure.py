"""The seven CLOSURE tests (Bahdanau et al., 2019)."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from mgn.datasets.closure import TESTS
from mgn.datasets.questions import read_questions
from mgn.datasets.records import Question
from mgn.datasets.scenes import Scenes
from mgn.evaluation.scoring import evaluate
from mgn.io.output import PathLike, claim_folder
from mgn.perception.scene_parser import ParserLike, open_parser
from mgn.reasoners.interface import Reasoner
from mgn.reports.closure import ClosureResult
from programs.clevr import CLEVR
from programs.errors import InputError
from programs.world import World

_MADE_SCENES = 500


@dataclass(frozen=True)
class ClosureTests:
    """Named sets of questions, with the scenes or the folder of images that they are about."""

    questions: Mapping[str, Sequence[Question]]
    scenes: Scenes | None = None
    images: PathLike | None = None


def read_closure_tests(
    folder: PathLike, split: str = "val", world: World = CLEVR
) -> dict[str, list[Question]]:
    """Read the files ``<test>_<split>.json`` of CLOSURE's release, plain or gzipped."""
    if not Path(folder).is_dir():
        raise InputError(f"{folder}: is not a folder")
    found = {test: next(Path(folder).glob(f"{test}_{split}.json*"), None) for test in TESTS}
    if missing := [f"{test}_{split}.json" for test, path in found.items() if path is None]:
        raise InputError(f"{folder}: lacks CLOSURE's {', '.join(missing)}")
    return {test: read_questions(path, world) for test, path in found.items() if path}


def generated_tests(split: str = "val", world: World = CLEVR) -> ClosureTests:
    """Generate the seven tests in our own wording, on synthetic scenes. Each split is deterministic."""
    from mgn.synthesis.dataset import make_closure_tests, make_scenes

    scenes = make_scenes(_MADE_SCENES, world, split=split)
    return ClosureTests(make_closure_tests(scenes, world=world), scenes)


def run_closure(
    reasoners: Iterable[Reasoner],
    /,
    tests: ClosureTests | None = None,
    parser: ParserLike = None,
) -> ClosureResult:
    """Score each reasoner, typically one for each seed, on ``tests`` or else on the generated ones.

    For ``parser``, see `predict`.
    """
    tests = tests or generated_tests()
    parser = open_parser(parser)  # one for all tests, so that each image is parsed once
    runs, source, zero_shot = [], "", True
    for reasoner in reasoners:
        results = {
            name: evaluate(reasoner, questions, tests.scenes, tests.images, parser=parser)
            for name, questions in tests.questions.items()
        }
        runs.append({name: result.accuracy for name, result in results.items()})
        source = next(iter(results.values())).source
        zero_shot &= all(result.zero_shot for result in results.values())
    generated = any(question.generated for questions in tests.questions.values() for question in questions)
    return ClosureResult(runs, source, generated, zero_shot)


def train_seeds(
    questions: Sequence[Question],
    scenes: Scenes,
    out: PathLike,
    seeds: Iterable[int],
    *,
    device: str = "cpu",
    devices: int | None = None,
    **options: Any,
) -> list[Reasoner]:
    """Train a model for each seed in ``out/seed-N``, with `mgn.train`'s options. Stopped runs resume."""
    from mgn.training.engine.processes import launch
    from mgn.training.mgn.train import train

    with launch(device, devices).holding(claim_folder(out)):
        return [
            train(questions, scenes, Path(out, f"seed-{seed}"), seed=seed, device=device, **options)
            for seed in seeds
        ]
