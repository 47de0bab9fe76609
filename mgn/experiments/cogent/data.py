"""CoGenT's three splits, official or generated, with the regions that a palette-A parser finds in them."""

import hashlib
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path

import msgspec

from mgn.datasets.clevr.conversion import write_questions
from mgn.datasets.clevr.release import SplitPaths, find_split
from mgn.datasets.clevr.scenes import read_scenes, write_scenes
from mgn.datasets.image_folder import ImageFolder
from mgn.datasets.questions import read_questions
from mgn.datasets.records import Question
from mgn.datasets.region_store import INDEX, RegionStore
from mgn.datasets.scenes import Scenes
from mgn.experiments.cogent.presets import CogentPreset
from mgn.io.folders import files_below
from mgn.io.model_folder import find_model, read_config
from mgn.io.output import PathLike, atomic_path
from mgn.io.stamps import file_stamp
from mgn.perception.detectors import detect_regions
from mgn.perception.image_parser import KIND, ParserConfig, SceneParser
from mgn.synthesis.dataset import make_questions, make_scenes
from mgn.synthesis.render.folder import render_images
from mgn.synthesis.scenes import PALETTES
from mgn.training.engine.processes import ProcessGroup
from programs.errors import InputError

SPLITS = ("trainA", "valA", "valB")
PAIRS_OF_B = tuple((color, shape) for shape, colors in PALETTES["B"].items() for color in colors)
_CHAINS = ("zero_hop", "one_hop", "two_hop", "three_hop")
_SHORT_PER_TEST_SCENE, _ANY_PER_SCENE = 10, 8


@dataclass(frozen=True)
class CogentSplit:
    """One split of CoGenT. ``short`` are the questions that DEAL gets, and ``longer`` are the others."""

    short: list[Question]
    longer: list[Question]
    scenes: Scenes
    images: Path
    regions: RegionStore


def check_parser(parser: str) -> None:
    """Reject a parser that may have been trained on palette B. A user's own images cannot be checked."""
    record = read_config(find_model(parser), KIND, ParserConfig).training
    if record.get("init") or record.get("palette") not in ("A", None):
        raise InputError(f"{parser}: may have seen palette B; use parser-a, or train one on A from scratch")


def record_data(folder: Path, data: PathLike | None, sizes: CogentPreset, parser: str) -> None:
    """Record the data settings in ``folder``, and reject a folder whose cached data used other settings."""
    counts = [sizes.images, sizes.test_images, sizes.hops]
    scenes = [sizes.max_objects, sizes.data_seed]
    if scenes == [CogentPreset.max_objects, CogentPreset.data_seed]:
        scenes = []  # as in the records of formats 1 and 2
    wanted = [data and _content_stamp(data), *counts, SceneParser(parser).stamp, sizes.per_image, *scenes]
    record = folder / "data.json"
    if record.exists():
        # Formats 1 and 2 recorded paths, and format 1 not the last number, which was always the default.
        by_path = [data and str(data), *counts, parser, sizes.per_image, *scenes]
        known = [wanted, by_path, by_path[:-1] if sizes.per_image == CogentPreset.per_image else by_path]
        if record.read_bytes() not in map(msgspec.json.encode, known):
            raise InputError(
                f"{folder}: holds a run on other data, or with another parser; use another folder"
            )
    with atomic_path(record) as draft:
        draft.write_bytes(msgspec.json.encode(wanted))


def _content_stamp(release: PathLike) -> str:
    """Return a digest of the three splits' questions, scenes and images that ignores their location."""
    digest, root = hashlib.sha256(), find_split(release, SPLITS[0]).folder
    for split in (SplitPaths(root, name) for name in SPLITS):
        for path in (split.questions, split.scenes, *files_below(split.images)):
            digest.update(f"{path.name} {file_stamp(path)}\n".encode())
    return digest.hexdigest()


def make_release(folder: Path, sizes: CogentPreset, splits: Sequence[str] = SPLITS) -> None:
    """Generate the splits in the layout of the official release, unless they already exist."""
    if sizes.images is None or sizes.test_images is None:
        raise InputError("this preset needs the release's folder, or the numbers of images to make")
    for name in splits:
        split = SplitPaths(folder, name)
        if split.questions.exists():
            continue
        count = sizes.images if name == "trainA" else sizes.test_images
        drawn = make_scenes(
            count,
            seed=sizes.data_seed,
            split=name,
            palette=name[-1],
            max_objects=sizes.max_objects,
            visible=True,
        )
        scenes = render_images(drawn.values(), split.images, sizes.data_seed)
        questions = make_questions(scenes, _ANY_PER_SCENE)
        if sizes.hops is not None:
            each = sizes.per_image if name == "trainA" else _SHORT_PER_TEST_SCENE
            questions += make_questions(scenes, each, seed=1, templates=_CHAINS[: sizes.hops + 1])
        distinct = {(question.image_index, question.program): question for question in questions}.values()
        info = {"split": name, "version": "generated"}
        write_scenes(split.scenes, scenes, info)
        write_questions(split.questions, (replace(q, question_index=i) for i, q in enumerate(distinct)), info)


def read_part(
    release: PathLike,
    name: str,
    sizes: CogentPreset,
    scene_parser: SceneParser,
    store: Path,
    processes: ProcessGroup,
) -> CogentSplit:
    """Read one split. Its images' regions are detected once and cached in ``store``."""
    split = find_split(release, name)
    scenes = read_scenes(split.scenes)
    kept = dict(islice(scenes.items(), sizes.images if name == "trainA" else sizes.test_images))
    if name == "trainA":
        _refuse_palette_b(scenes)
    questions = [question for question in read_questions(split.questions) if question.image_index in kept]
    short: dict[bool, list[Question]] = {True: [], False: []}
    for question in questions:
        short[is_short(question, sizes.hops)].append(question)
    if not short[True]:
        raise InputError(f"{split.questions}: has no question of at most {sizes.hops} hops on these images")
    processes.once(_store_regions, short[True], split.images, scene_parser, store)
    return CogentSplit(short[True], short[False], scenes, split.images, RegionStore(store))


def _store_regions(questions: list[Question], images: Path, scene_parser: SceneParser, store: Path) -> None:
    if not (store / INDEX).exists():
        paths = dict.fromkeys(map(ImageFolder(images).for_question, questions))
        detect_regions(list(paths), store, str(scene_parser.name), scene_parser.device, progress=True)


def is_short(question: Question, hops: int | None) -> bool:
    """Return whether the gold program is a plain chain of at most ``hops`` relations. No model sees it."""
    if hops is None:
        return True
    operations = [step.operation for step in question.program.steps] if question.program else []
    return operations.count("scene") == 1 and "same" not in operations and operations.count("relate") <= hops


def is_new(question: Question, pairs: Collection[tuple[str, str]] = PAIRS_OF_B) -> bool:
    """Return whether the question, with its answer, gives an object one of the colour-shape ``pairs``."""
    described: list[set[str | None]] = []
    for step in question.program.steps if question.program else ():
        if step.operation == "filter":
            described[-1].add(step.value)
        elif step.operation == "query":
            described[-1].add(question.answer)
        elif step.operation != "unique":
            described.append(set())
    return any(values.issuperset(pair) for pair in pairs for values in described)


def _refuse_palette_b(scenes: Scenes) -> None:
    for scene in scenes.values():
        for index, item in enumerate(scene.objects):
            if item.attributes["color"] in PALETTES["B"].get(item.attributes["shape"], ()):
                raise InputError(
                    f"{scenes.source}: {scene.describe(index)} of image {scene.image_index} is of palette B"
                )
