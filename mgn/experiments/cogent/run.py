"""Tables I and IV, and figures 4 and 5, of the DEAL paper."""

import random
import tempfile
from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import replace
from itertools import product
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from mgn.datasets.records import Question
from mgn.evaluation.accuracy import Accuracy
from mgn.evaluation.answering import predict
from mgn.experiments.cogent.data import (
    SPLITS,
    CogentSplit,
    check_parser,
    is_new,
    is_short,
    make_release,
    read_part,
    record_data,
)
from mgn.experiments.cogent.features import recipe_for, with_features
from mgn.experiments.cogent.presets import PRESETS
from mgn.experiments.cogent.probes import probe
from mgn.io.output import PathLike, claim_folder
from mgn.perception.image_parser import SceneParser
from mgn.reasoners.deal.reasoner import DEAL
from mgn.reasoners.interface import Reasoner
from mgn.reports.cogent import (
    AS_PUBLISHED,
    BOTH,
    DISENTANGLED,
    EQUIVARIANT,
    MGN,
    MGN_LONGER,
    PLAIN,
    CogentResult,
)
from mgn.training.deal.examples import make_examples
from mgn.training.deal.presets import DEALRecipe
from mgn.training.deal.recipe import train_deal
from mgn.training.engine.defaults import Defaults
from mgn.training.engine.processes import launch
from mgn.training.engine.settings import changed, flatten
from mgn.training.mgn.train import train
from programs.clevr import CLEVR

RECONSTRUCTING = "reconstruction"  # used only to measure ω; table IV has no such row
VARIANTS: dict[str, dict[str, object]] = {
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
    settings: Mapping[str, object] | None = None,
    parser: str = "parser-a",
    seed: int = 0,
    device: str = "cpu",
    devices: int | None = None,
    precision: str = "auto",
    progress: bool = True,
) -> CogentResult:
    """Train DEAL, its three ablations and MGN on palette A, and answer from pixels on A and B.

    Args:
        out: a folder for the data and the models, from which the same call resumes.
        data: the folder of the official release. By default, data is generated.
        seeds: the number of seeds, instead of the preset's. MGN is trained with the first seed only.
        settings: changes to the preset, such as ``{"hops": 1, "deal.alpha": 0.05, "deal.eta": 2}``.
        parser: an image parser that has seen only palette A.
    """
    defaults = Defaults(out, begun="data.json")
    sizes = changed(defaults.presets("cogent", PRESETS), preset, settings)
    sizes = sizes if seeds is None else replace(sizes, seeds=seeds)
    check_parser(parser)
    numbers = list(range(seed, seed + sizes.seeds))
    training: dict[str, Any] = {"device": device, "precision": precision, "progress": progress}

    with ExitStack() as stack:
        processes = launch(device, devices, precision)
        folder = Path(out or processes.once(lambda: stack.enter_context(tempfile.TemporaryDirectory())))
        stack.enter_context(processes.holding(claim_folder(folder)))
        processes.require_shared(folder)
        processes.once(record_data, folder, data, sizes, parser)
        processes.once(defaults.save)
        if data is None:
            processes.once(make_release, folder / "data", sizes)
        scene_parser = SceneParser(parser, device)
        parts = [
            read_part(
                data or folder / "data", name, sizes, scene_parser, folder / "regions" / name, processes
            )
            for name in SPLITS
        ]
        trained_on, *tested = (with_features(sizes.features, part, parts[0], processes) for part in parts)
        tests = dict(zip("AB", tested, strict=True))

        def trained(name: str, settings: Mapping[str, object], number: int) -> DEAL:
            here = folder / f"seed-{number}" / name
            return train_deal(
                trained_on.short, trained_on.regions, here, settings=settings, seed=number, **training
            )

        recipe = recipe_for(sizes.features, sizes.deal)
        published = as_published(recipe)
        table = {name: flatten(recipe) | VARIANTS[name] for name in (PLAIN, DISENTANGLED, EQUIVARIANT, BOTH)}
        if published != recipe:
            table[AS_PUBLISHED] = flatten(published)
        rows: dict[str, list[dict[str, Accuracy]]] = defaultdict(list)
        for number, name in product(numbers, table):
            model = trained(name, table[name], number)
            rows[name].append(processes.once(_scores, model, tests, "short", None))

        examples = _some(trained_on.short, _MGN_SHORT if trained_on.longer else _MGN_LONGER)
        examples += _some(trained_on.longer, _MGN_LONGER)
        here = folder / f"seed-{seed}" / MGN
        mgn = train(examples, trained_on.scenes, here, settings=flatten(sizes.mgn), seed=seed, **training)
        rows[MGN].append(processes.once(_scores, mgn, tests, "short", scene_parser))
        if all(test.longer for test in tests.values()):
            rows[MGN_LONGER].append(processes.once(_scores, mgn, tests, "longer", scene_parser))

        # ω and φ measure the published losses. A model already trained for the table is only loaded.
        first = {PLAIN: trained(PLAIN, table[PLAIN], seed)}
        for name in (DISENTANGLED, EQUIVARIANT, RECONSTRUCTING):
            own = name if published == recipe else f"{AS_PUBLISHED}-{name}"
            first[name] = trained(own, flatten(published) | VARIANTS[name], seed)
        samples = make_examples(tests["B"].short, tests["B"].regions, CLEVR, None, progress=False)
        probed = {name: probe(model, samples, recipe.eta) for name, model in first.items()}
    return CogentResult(
        dict(rows), differences(probed), numbers, data is None, parser, msgspec.to_builtins(sizes)
    )


def as_published(recipe: DEALRecipe) -> DEALRecipe:
    """Return the recipe with the paper's losses and weights instead of the grounded ones."""
    if recipe.losses == "published":
        return recipe
    return replace(recipe, losses="published", alpha=DEALRecipe.alpha, beta=DEALRecipe.beta)


def _some(questions: Sequence[Question], count: int) -> list[Question]:
    return random.Random(0).sample(questions, min(len(questions), count))


def _scores(
    model: Reasoner, tests: Mapping[str, CogentSplit], which: str, scene_parser: SceneParser | None
) -> dict[str, Accuracy]:
    """Score a model on each palette, on B's questions about new pairs, and on those with a relation.

    Without a parser, the model answers from the stored regions.
    """
    scores = {}
    for palette, test in tests.items():
        source: dict[str, Any] = (
            {"images": test.images, "parser": scene_parser} if scene_parser else {"regions": test.regions}
        )
        answers = list(predict(model, getattr(test, which), **source))
        scores[palette] = Accuracy.of(answer.right for answer in answers)
    scores["new"] = Accuracy.of(answer.right for answer in answers if is_new(answer.question))
    scores["hops"] = Accuracy.of(answer.right for answer in answers if not is_short(answer.question, 0))
    return scores


def differences(values: Mapping[str, Mapping[str, np.ndarray]]) -> dict[str, np.ndarray]:
    """Compute Δω and Δφ, with the paper's signs, from each variant's `probe`."""
    omega = {
        part: values[RECONSTRUCTING][part] - values[DISENTANGLED][part] for part in ("vision", "language")
    }
    phi = {part: values[EQUIVARIANT][part] - values[PLAIN][part] for part in ("phi", "relative_phi")}
    return {part: np.tanh(difference) for part, difference in (omega | phi).items()}
