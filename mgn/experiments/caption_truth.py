"""The caption truth experiment (section 4.1): train on palette A, and judge captions of palettes A and B."""

import random
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import torch
from PIL import Image
from torch import Tensor, nn
from tqdm import tqdm

from executor.closing import closed_scene
from executor.scene import Scene
from mgn.captions.baselines import WINDOW, Backbone, Baseline
from mgn.captions.checker import CaptionChecker
from mgn.evaluation.accuracy import Accuracy
from mgn.evaluation.captions import accuracy_by_relations, margins
from mgn.io.output import PathLike, claim_folder
from mgn.nn.devices import find_device
from mgn.perception.image_parser import load_parser
from mgn.reasoners.paper.caption_classifier import CaptionClassifier
from mgn.reasoners.paper.caption_settings import ClassifierSettings
from mgn.reports.caption_truth import CaptionTruthResult, CaptionTruthRow
from mgn.synthesis.camera import HEIGHT, WIDTH
from mgn.synthesis.captions import Caption, attribute_captions, scene_captions
from mgn.synthesis.render.picture import render
from mgn.synthesis.scenes import PALETTES, make_scene
from mgn.training.captions.objectives import TruthObjective
from mgn.training.captions.presets import PRESETS, CaptionTruthPreset
from mgn.training.engine.defaults import Defaults
from mgn.training.engine.loop import fit, open_run
from mgn.training.engine.processes import launch
from mgn.training.engine.schedule import Schedule
from mgn.training.engine.settings import changed
from parsers.text.lexicon import TextError
from programs.clevr import CLEVR

PARSER = "parser-a"


@dataclass(frozen=True)
class _Images:
    """One-object pictures, as gold scenes, as the baselines' input, and as parsed scenes."""

    gold: list[Scene]
    views: list[Tensor]
    parsed: list[Scene]


def run_caption_truth(
    preset: str = "default",
    out: PathLike | None = None,
    *,
    seeds: int | None = None,
    settings: Mapping[str, object] | None = None,
    parser: PathLike = PARSER,
    seed: int = 0,
    device: str = "cpu",
    devices: int | None = None,
    precision: str = "auto",
    progress: bool = True,
) -> CaptionTruthResult:
    """Reproduce table 1 of the MGN paper, which compares models on judging whether captions are true.

    All seeds use the same images. Each has its own split, captions and weights.

    Args:
        out: a folder for checkpoints and logs, from which the same call resumes.
        seeds: how many, in place of the preset's.
        settings: changes to the preset, such as ``{"images": 500, "gin.steps": 100}``.
        parser: the image parser for MGN's rows from pixels. It should have seen only palette A.
    """
    defaults = Defaults(out, begun="seed-*/checkpoints/*.pt")
    sizes = changed(defaults.presets("caption-truth", PRESETS), preset, settings)
    sizes = sizes if seeds is None else replace(sizes, seeds=seeds)
    scene_parser, look = load_parser(parser, device), _looking(sizes, device)

    def pictures(split: str, count: int) -> _Images:
        rng, made = random.Random(f"caption truth {split}"), _Images([], [], [])
        for index in tqdm(range(count), split, disable=not progress, mininterval=1):
            scene = make_scene(rng, CLEVR, split[-1], 1, 1, index, split)
            made.gold.append(scene)
            made.views.append(look(scene))
            if split.startswith("test"):
                made.parsed.extend(scene_parser.parse([Image.fromarray(render(scene).image)]))
        return made

    with ExitStack() as stack:
        folder = Path(out or stack.enter_context(tempfile.TemporaryDirectory()))
        processes = launch(device, devices, precision)
        stack.enter_context(processes.holding(claim_folder(folder)))
        processes.require_shared(folder)
        # The numbers of seeds and of test images do not affect what one seed learns.
        recipe, numbers = replace(sizes, seeds=1, test_images=10), range(seed, seed + sizes.seeds)
        opened = partial(open_run, device=device, progress=progress, precision=precision)
        runs = [stack.enter_context(opened(folder / f"seed-{n}", recipe, n)) for n in numbers]
        processes.once(defaults.save)
        training = processes.once(pictures, "trainA", sizes.images)
        tests = {palette: processes.once(pictures, f"test{palette}", sizes.test_images) for palette in "AB"}
        results: dict[tuple[str, str], list[dict[str, Accuracy]]] = {}
        for run in runs:
            rng = random.Random(f"caption truth {run.seed}")
            order, cut = rng.sample(range(sizes.images), sizes.images), sizes.images // 10 + 4
            split = [_captions(rng, training, part, sizes) for part in (order[cut:], order[:cut])]
            asked = {name: _captions(rng, tests[name], range(sizes.test_images), sizes) for name in tests}
            for name, network, schedule in _models(sizes, training.views[0].shape, run.seed):
                views = _views(network, training)
                fit(TruthObjective(network, next(iter(views.values())), *split), schedule, run, name)
                seen = {palette: _views(network, test) for palette, test in tests.items()}
                for source in views:
                    shown = {palette: seen[palette][source] for palette in seen}
                    figures = processes.once(_score, network, asked, shown)
                    results.setdefault((name, source), []).append(figures)
    return CaptionTruthResult(
        [CaptionTruthRow(*key, figures) for key, figures in results.items()], list(numbers), preset, sizes
    )


def is_new(caption: Caption) -> bool:
    """Return whether the caption names a colour and a shape that palette A never pairs."""
    said = dict(caption.values)
    return said.get("color") in PALETTES["B"].get(said.get("shape", ""), ())


def swapped(captions: Sequence[Caption]) -> list[Caption]:
    """Pair each true caption of a new colour-shape pair with a false one that has palette A's shape.

    Within one palette, colour tells cubes from cylinders. In these pairs only the shape itself does.
    """
    pairs = []
    for caption in captions:
        if caption.truth and is_new(caption):
            color = dict(caption.values)["color"]
            usual = next(shape for shape, colors in PALETTES["A"].items() if color in colors)
            values = tuple((name, usual if name == "shape" else value) for name, value in caption.values)
            pairs += [caption, Caption(" ".join(value for _, value in values), caption.scene, False, values)]
    return pairs


def _score(
    network: nn.Module, asked: dict[str, list[Caption]], views: dict[str, Sequence[Any]]
) -> dict[str, Accuracy]:
    tests = {
        "A": (asked["A"], views["A"]),
        "B": (asked["B"], views["B"]),
        "new": (list(filter(is_new, asked["B"])), views["B"]),
        "swapped": (swapped(asked["B"]), views["B"]),
    }
    return {name: Accuracy.of((margins(network, *test) > 0).tolist()) for name, test in tests.items()}


def evaluate_checker(
    checker: CaptionChecker, scenes: Sequence[Scene], per_scene: int = 8, seed: int = 0
) -> dict[str, Accuracy]:
    """Measure a checker's accuracy on generated captions of these scenes, half true and half false."""
    checker.world.check_closed("making captions")
    scenes = [closed_scene(scene, checker.world) for scene in scenes]
    captions = scene_captions(random.Random(f"checking {seed}"), scenes, per_scene, checker.world)
    if isinstance(checker.network, CaptionClassifier):  # which judges many at once
        views = [checker.network.view(scene) for scene in scenes]
        return accuracy_by_relations(captions, (margins(checker.network, captions, views) > 0).tolist())
    return accuracy_by_relations(captions, [_is_right(checker, one, scenes[one.scene]) for one in captions])


def _is_right(checker: CaptionChecker, caption: Caption, scene: Scene) -> bool:
    try:
        return checker.check(scene, caption.text).truth == caption.truth
    except TextError:
        return False


def _looking(sizes: CaptionTruthPreset, device: str) -> Callable[[Scene], Tensor]:
    """Return the function that makes the baselines' input: ResNet features, or a crop around the object."""
    if sizes.baseline_settings.backbone:
        backbone = Backbone(sizes.baseline_settings.backbone, find_device(device))
        return lambda scene: backbone(render(scene).image)

    def window(scene: Scene) -> Tensor:
        picture = render(scene, size=(WIDTH // 2, HEIGHT // 2))
        centre = picture.scene.objects[0].pixel_coords
        assert centre is not None
        image = torch.from_numpy(picture.image).permute(2, 0, 1)
        left, top = (
            int(min(max(at - WINDOW // 2, 0), side - WINDOW))
            for at, side in zip(centre[:2], (image.shape[2], image.shape[1]), strict=True)
        )
        return image[:, top : top + WINDOW, left : left + WINDOW].clone()

    return window


def _captions(
    rng: random.Random, images: _Images, part: Sequence[int], sizes: CaptionTruthPreset
) -> list[Caption]:
    made = attribute_captions(rng, [images.gold[index] for index in part], sizes.captions)
    return [caption._replace(scene=part[caption.scene]) for caption in made]


def _models(
    sizes: CaptionTruthPreset, shape: Sequence[int], seed: int
) -> Iterator[tuple[str, nn.Module, Schedule]]:
    for name, attention in (("CNN+LSTM", False), ("CNN+LSTM+SA", True)):
        torch.manual_seed(seed)
        yield name, Baseline(CLEVR, sizes.baseline_settings, shape, attention), sizes.baseline
    torch.manual_seed(seed)
    yield "MGN-GCN", CaptionClassifier(CLEVR, ClassifierSettings("gcn")), sizes.gcn
    torch.manual_seed(seed)
    yield "MGN-GIN", CaptionClassifier(CLEVR, ClassifierSettings("gin")), sizes.gin


def _views(network: nn.Module, images: _Images) -> dict[str, Sequence[Any]]:
    """Return the images in each form that the network is tested on. It trains on the first form."""
    if not isinstance(network, CaptionClassifier):
        return {"pixels": images.views}
    return {
        "gold scenes": list(map(network.view, images.gold)),
        "pixels": list(map(network.view, images.parsed)),
    }
