"""Choosing the weights of DEAL's two losses without palette B, on colour-shape pairs held out of A."""

import tempfile
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import replace
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple, get_args

import msgspec

from mgn.datasets.records import Question
from mgn.datasets.region_store import RegionStore
from mgn.evaluation.accuracy import Accuracy
from mgn.evaluation.answering import predict
from mgn.experiments.cogent.data import (
    CogentSplit,
    check_parser,
    is_new,
    make_release,
    read_part,
    record_data,
)
from mgn.experiments.cogent.features import recipe_for, with_features
from mgn.experiments.cogent.presets import PRESETS, Features
from mgn.experiments.cogent.slots import MatchedRegions, find_objects, probe_slots, slots_of
from mgn.io.output import PathLike, claim_folder
from mgn.perception.image_parser import SceneParser
from mgn.reasoners.deal.reasoner import DEAL
from mgn.reports.sweep import SweepResult, Trial
from mgn.training.deal.presets import DEALRecipe
from mgn.training.deal.recipe import train_deal
from mgn.training.engine.defaults import Defaults
from mgn.training.engine.processes import launch
from mgn.training.engine.settings import changed, flatten
from programs.errors import InputError

HELD_OUT = (("yellow", "cube"), ("green", "sphere"))
WEIGHTS = ((0.0, 0.0), (0.03, 0.1), (1.0, 0.0), (0.0, 3.0), (1.0, 3.0))
FEATURES = ("parser", "entangled")

_STAGES = ("lesson", "easiest", "short", "all")
_TESTED = 400  # pictures of each kind, at most


class _Split(NamedTuple):
    """Questions on three sets of pictures. Only ``unseen`` shows the pairs that are held out."""

    training: list[Question]
    seen: list[Question]
    unseen: list[Question]


def sweep_cogent(
    preset: str = "default",
    out: PathLike | None = None,
    *,
    weights: Sequence[tuple[float, float]] = WEIGHTS,
    features: Sequence[str] = FEATURES,
    losses: Sequence[str] = (),
    data: PathLike | None = None,
    seeds: int | None = None,
    settings: Mapping[str, object] | None = None,
    parser: str = "parser-a",
    seed: int = 0,
    device: str = "cpu",
    devices: int | None = None,
    precision: str = "auto",
    progress: bool = True,
) -> SweepResult:
    """Train DEAL on A's pictures that lack the pairs `HELD_OUT`, and test and probe it on those with them.

    Args:
        weights: each pair of α and β to try.
        features: what DEAL sees: "parser", "entangled", or the controls "labels" and "concepts".
        losses: "published", "grounded" or both. By default, the preset's.
        out, data, seeds, settings, parser: as for `run_cogent`.
    """
    defaults = Defaults(out, begun="data.json")
    sizes = changed(defaults.presets("cogent", PRESETS), preset, settings)
    sizes = sizes if seeds is None else replace(sizes, seeds=seeds)
    check_parser(parser)
    if not weights or not features or set(features) - set(get_args(Features)):
        raise InputError(f"a sweep needs weights, and features from {', '.join(get_args(Features))}")
    recipes = _recipes(sizes.deal, losses or [sizes.deal.losses], weights)
    training: dict[str, Any] = {"device": device, "precision": precision, "progress": progress}

    with ExitStack() as stack:
        processes = launch(device, devices, precision)
        folder = Path(out or processes.once(lambda: stack.enter_context(tempfile.TemporaryDirectory())))
        stack.enter_context(processes.holding(claim_folder(folder)))
        processes.require_shared(folder)
        processes.once(record_data, folder, data, sizes, parser)
        processes.once(defaults.save)
        if data is None:
            processes.once(make_release, folder / "data", sizes, ["trainA"])
        regions = folder / "regions"
        part = read_part(
            data or folder / "data",
            "trainA",
            sizes,
            SceneParser(parser, device),
            regions / "trainA",
            processes,
        )
        split = hold_pairs_out(part)
        stores = {kind: with_features(kind, part, part, processes).regions for kind in features}
        objects = {kind: _objects(part, split, stores[kind], sizes.deal.model.regions) for kind in features}

        trials = []
        for number, kind, recipe in product(range(seed, seed + sizes.seeds), objects, recipes):
            name = f"{kind}-{recipe.alpha:g}-{recipe.beta:g}"
            here = folder / f"seed-{number}" / (name if recipe.losses == "published" else f"{name}-grounded")
            own = flatten(recipe_for(kind, recipe))
            model = train_deal(split.training, stores[kind], here, settings=own, seed=number, **training)
            scores = processes.once(_scores, model, split, stores[kind])
            slots = [slots_of(model, some) for some in objects[kind]]
            probe = probe_slots(objects[kind], slots, HELD_OUT)
            trials.append(Trial(kind, recipe.losses, recipe.alpha, recipe.beta, number, scores, probe))
        given = {}
        for kind, some in objects.items():
            no_steps = flatten(recipe_for(kind, sizes.deal)) | {f"{stage}.steps": 0 for stage in _STAGES}
            model = train_deal(
                split.training, stores[kind], folder / "untrained" / kind, settings=no_steps, **training
            )
            given[f"{kind}, untrained"] = probe_slots(some, [slots_of(model, one) for one in some], HELD_OUT)
            given[f"{kind}, as given"] = probe_slots(some, [one.features() for one in some], HELD_OUT)
    return SweepResult(trials, given, HELD_OUT, msgspec.to_builtins(sizes))


def _recipes(
    recipe: DEALRecipe, losses: Sequence[str], weights: Sequence[tuple[float, float]]
) -> list[DEALRecipe]:
    """Build a recipe for each choice of losses and weights. Zero weights give only one recipe."""
    settings = (
        {"losses": name if alpha or beta else "published", "alpha": alpha, "beta": beta}
        for name, (alpha, beta) in product(losses, weights)
    )
    return list(dict.fromkeys(changed({"deal": recipe}, "deal", one) for one in settings))


def hold_pairs_out(part: CogentSplit) -> _Split:
    showing = {
        index: any((item.attributes["color"], item.attributes["shape"]) in HELD_OUT for item in scene.objects)
        for index, scene in part.scenes.items()
    }
    asked = sorted({question.image_index or 0 for question in part.short})
    without, unseen = ([index for index in asked if showing[index] == shows] for shows in (False, True))
    if len(without) < 3 or not unseen:
        raise InputError("there are too few images with and without the pairs that are held out")
    tested = min(_TESTED, max(len(without) // 10, 1))
    images = set(without[tested:]), set(without[:tested]), set(unseen[:_TESTED])
    training, seen, unseen_questions = (
        [one for one in part.short if one.image_index in some] for some in images
    )
    # A training question may still name such a pair, with "none" for its answer, as those of A name B's.
    return _Split(training, seen, unseen_questions)


def _objects(part: CogentSplit, split: _Split, store: RegionStore, most: int) -> list[MatchedRegions]:
    """Return the objects for fitting the probes, and those for testing them."""
    found = []
    for questions in (split.training, split.unseen):
        each = list({question.image_index: question for question in questions}.values())[: 2 * _TESTED]
        found.append(
            find_objects(((part.scenes.for_question(one), store.for_question(one)) for one in each), most)
        )
    if not all(len(some.places) for some in found):
        raise InputError("no region lies on an object of its scene; the probes need the scenes' pixel_coords")
    return found


def _scores(model: DEAL, split: _Split, store: RegionStore) -> dict[str, Accuracy]:
    seen, unseen = (list(predict(model, some, regions=store)) for some in (split.seen, split.unseen))
    new = [answer for answer in unseen if is_new(answer.question, HELD_OUT)]
    tests = {"seen": seen, "unseen": unseen, "new": new}
    return {name: Accuracy.of(answer.right for answer in some) for name, some in tests.items()}
