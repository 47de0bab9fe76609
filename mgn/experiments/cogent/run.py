"""Tables I and IV, and figures 4 and 5, of the DEAL paper."""

import random
import tempfile
from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from mgn.evaluation.accuracy import Accuracy
from mgn.evaluation.answering import predict
from mgn.experiments.cogent.data import SPLITS, Part, check_parser, make_release, read_part
from mgn.experiments.cogent.presets import PRESETS, Preset
from mgn.experiments.cogent.probes import probe
from mgn.formats.output import PathLike, atomic_path
from mgn.formats.records import Question
from mgn.reasoners.deal.reasoner import DEAL
from mgn.reasoners.detectors import ParserDetector
from mgn.reasoners.interface import Reasoner
from mgn.reasoners.seeing import Eyes
from mgn.reports.cogent import BOTH, DISENTANGLED, EQUIVARIANT, MGN, MGN_LONGER, PLAIN, CogentResult
from mgn.synthesis.scenes import PALETTES
from mgn.training.deal.course import make_lessons
from mgn.training.deal.presets import PRESETS as DEAL_PRESETS
from mgn.training.deal.recipe import train_deal
from mgn.training.mgn.recipe import train
from mgn.training.settings import changed
from programs.errors import InputError

RECONSTRUCTING = "reconstruction"  # for ω alone: table IV has no such row
_VARIANTS: dict[str, dict[str, object]] = {
    PLAIN: {"alpha": 0, "beta": 0},
    DISENTANGLED: {"beta": 0},
    EQUIVARIANT: {"alpha": 0},
    BOTH: {},
    RECONSTRUCTING: {"beta": 0, "intervention": False},
}
_MGN_SHORT, _MGN_LONGER = 5_000, 30_000  # more questions than these teach MGN nothing new


def run_cogent(
    preset: str = "default",
    out: PathLike | None = None,
    *,
    data: PathLike | None = None,
    seeds: int | None = None,
    images: int | None = None,
    test_images: int | None = None,
    hops: int | None = None,
    settings: Mapping[str, object] | None = None,
    parser: str = "parser-a",
    seed: int = 0,
    **training: Any,
) -> CogentResult:
    """Train DEAL, its three ablations and MGN on palette A, and answer from pixels on A and B.

    Args:
        out: a folder for the data and the models, from which the same call resumes.
        data: the release's folder. By default, data is made.
        seeds, images, test_images, hops: replace the preset's.
        settings: changes to DEAL's recipe, such as ``{"alpha": 0.05, "beta": 0.1, "eta": 2}``.
        parser: an image parser that has seen only palette A.
        training: ``device``, ``progress`` and the like, as for `mgn.train`.
    """
    given = {"seeds": seeds, "images": images, "test_images": test_images, "hops": hops}
    sizes = changed(PRESETS, preset, {name: value for name, value in given.items() if value is not None})
    sizes = replace(sizes, deal_settings={**sizes.deal_settings, **(settings or {})})
    recipe = changed(DEAL_PRESETS, sizes.deal, sizes.deal_settings)
    if sizes.seeds < 1 or not (recipe.alpha and recipe.beta):
        raise InputError("the experiment needs a seed, and alpha and beta above zero")
    check_parser(parser)
    device, numbers = training.get("device", "cpu"), list(range(seed, seed + sizes.seeds))

    with ExitStack() as stack:
        folder = Path(out or stack.enter_context(tempfile.TemporaryDirectory()))
        _claim(folder, data, sizes, parser)
        if data is None:
            make_release(folder / "data", sizes)
        detector, eyes = ParserDetector(parser, device), Eyes(parser, device)
        course, *tested = (
            read_part(data or folder / "data", name, sizes, detector, folder / "regions" / name)
            for name in SPLITS
        )
        tests = dict(zip("AB", tested, strict=True))

        rows: dict[str, list[dict[str, Accuracy]]] = defaultdict(list)
        first: dict[str, DEAL] = {}
        for number in numbers:
            here = folder / f"seed-{number}"
            for name, changes in _VARIANTS.items():
                if name == RECONSTRUCTING and number != seed:
                    continue
                model = train_deal(
                    course.short,
                    course.regions,
                    here / name,
                    preset=sizes.deal,
                    settings={**sizes.deal_settings, **changes},
                    seed=number,
                    **training,
                )
                first.setdefault(name, model)
                if name != RECONSTRUCTING:
                    rows[name].append(_scores(model, tests, "short", None))
            examples = _some(course.short, _MGN_SHORT if course.longer else _MGN_LONGER)
            examples += _some(course.longer, _MGN_LONGER)
            mgn = train(
                examples, course.scenes, here / MGN, settings=sizes.mgn_settings, seed=number, **training
            )
            rows[MGN].append(_scores(mgn, tests, "short", eyes))
            if all(test.longer for test in tests.values()):
                rows[MGN_LONGER].append(_scores(mgn, tests, "longer", eyes))
        differences = _differences(first, tests["B"], recipe.eta)
    return CogentResult(dict(rows), differences, numbers, data is None, msgspec.to_builtins(sizes))


def _claim(folder: Path, data: PathLike | None, sizes: Preset, parser: str) -> None:
    """Data and regions are kept between calls, so they must be what this call would make."""
    wanted = msgspec.json.encode([data and str(data), sizes.images, sizes.test_images, sizes.hops, parser])
    record = folder / "data.json"
    if record.exists() and record.read_bytes() != wanted:
        raise InputError(f"{folder}: holds a run on other data, or with another parser; use another folder")
    with atomic_path(record) as draft:
        draft.write_bytes(wanted)


def _some(questions: Sequence[Question], count: int) -> list[Question]:
    return random.Random(0).sample(questions, min(len(questions), count))


def _scores(model: Reasoner, tests: Mapping[str, Part], which: str, eyes: Eyes | None) -> dict[str, Accuracy]:
    """On each palette, and on B's questions about a pair that A lacks. Without ``eyes``, from regions."""
    scores = {}
    for palette, test in tests.items():
        source: dict[str, Any] = {"images": test.images, "eyes": eyes} if eyes else {"regions": test.regions}
        answers = list(predict(model, getattr(test, which), **source))
        scores[palette] = Accuracy.of(answer.right for answer in answers)
    return scores | {"new": Accuracy.of(answer.right for answer in answers if is_new(answer.question))}


def is_new(question: Question) -> bool:
    """Whether its words and answer together name a colour and a shape that palette A never pairs."""
    named = {step.value for step in question.program.steps} if question.program else set()
    named.add(question.answer)
    return any(shape in named and not named.isdisjoint(colors) for shape, colors in PALETTES["B"].items())


def _differences(models: Mapping[str, DEAL], test: Part, rounds: int) -> dict[str, np.ndarray]:
    lessons = make_lessons(test.short, test.regions, models[PLAIN].world, None, progress=False)
    values = {name: probe(model, lessons, rounds) for name, model in models.items() if name != BOTH}
    return {
        "vision": np.tanh(values[RECONSTRUCTING]["vision"] - values[DISENTANGLED]["vision"]),
        "language": np.tanh(values[RECONSTRUCTING]["language"] - values[DISENTANGLED]["language"]),
        "phi": np.tanh(values[EQUIVARIANT]["phi"] - values[PLAIN]["phi"]),
    }
