"""Generate a dataset of scenes, questions and images, in memory or in the layout of CLEVR's release."""

import random
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

import msgspec

from executor.scene import Scene
from mgn.datasets.clevr.conversion import write_questions
from mgn.datasets.clevr.release import SplitPaths
from mgn.datasets.clevr.scenes import write_scenes
from mgn.datasets.closure import TESTS
from mgn.datasets.gqa.programs import has_gqa_functions
from mgn.datasets.records import Question
from mgn.datasets.scenes import Scenes
from mgn.io.output import PathLike, atomic_path
from mgn.synthesis.families import clevr_families, closure_families
from mgn.synthesis.questions import GeneratedQuestion, ask_about
from mgn.synthesis.scene_graphs import graph_questions
from mgn.synthesis.scenes import make_scene
from programs.clevr import CLEVR
from programs.errors import InputError
from programs.world import World


@dataclass(frozen=True)
class GeneratedData:
    """The paths of a generated dataset, and the number of records in each file."""

    train: SplitPaths
    val: SplitPaths
    closure: Path
    records: dict[Path, int]


def make_scenes(
    number: int,
    world: World = CLEVR,
    seed: int = 0,
    split: str = "train",
    palette: str = "all",
    min_objects: int = 3,
    max_objects: int = 10,
    visible: bool = False,
) -> Scenes:
    """Generate ``number`` random scenes. Each depends only on the settings, the seed and its index.

    With ``visible``, a scene is resampled until every object would be visible in its image.
    """
    if visible:
        from mgn.synthesis.render.visibility import all_visible

    def draw(index: int) -> Scene:
        rng = random.Random(f"scene {seed} {split} {index}")
        size = rng.randint(min_objects, max_objects) if min_objects <= max_objects else max_objects
        for _ in range(1000):
            scene = make_scene(rng, world, palette, max(size, min_objects), size, index, split)
            if not visible or all_visible(scene, seed):
                return scene
        raise InputError(f"{size} objects do not all show in one image; make scenes with fewer")

    return Scenes(map(draw, range(number)), f"the made {split} scenes")


def make_questions(
    scenes: Collection[Scene] | Mapping[int, Scene],
    per_scene: int = 10,
    world: World = CLEVR,
    seed: int = 0,
    templates: Collection[str] | None = None,
) -> list[Question]:
    """Generate questions about scenes, with their programs and answers.

    The questions are of CLEVR's types, or of GQA's in an open world. ``templates`` restricts them to some of
    CLEVR's templates, such as zero_hop.
    """
    if templates is None and has_gqa_functions(world):
        return list(graph_questions(_listed(scenes), per_scene, world, random.Random(f"graphs {seed}")))
    return list(_clevr_questions(scenes, per_scene, world, seed, templates))


def make_closure_tests(
    scenes: Collection[Scene] | Mapping[int, Scene], per_scene: int = 1, world: World = CLEVR, seed: int = 0
) -> dict[str, list[Question]]:
    """Generate test-only questions with the structures of CLOSURE's tests, keyed by test name.

    Counting answers range from 1 to 3. A scene that allows no question of a structure is skipped.
    """
    tests = {}
    for test in TESTS:
        families = [family for family in closure_families(world) if family.template == test]
        rng = random.Random(f"{test} {seed}")
        made = ask_about(_listed(scenes), families, per_scene, world, rng)
        tests[test] = list(_numbered(made, test_only=True))
    return tests


def make_data(
    out: PathLike,
    train: int = 1000,
    val: int = 200,
    *,
    per_scene: int = 10,
    world: World = CLEVR,
    palette: str = "all",
    min_objects: int = 3,
    max_objects: int = 10,
    images: bool = False,
    workers: int | None = None,
    seed: int = 0,
) -> GeneratedData:
    """Generate ``train`` and ``val`` scenes with questions, and write them to ``out`` in CLEVR's layout.

    The validation scenes also get CLOSURE-style tests. The palettes A and B produce the splits trainA, valA,
    trainB and valB, which can share a folder. Repeating a call resumes an interrupted run.
    """
    folder, suffix = Path(out), "" if palette == "all" else palette
    made = GeneratedData(
        SplitPaths(folder, f"train{suffix}"),
        SplitPaths(folder, f"val{suffix}"),
        folder / f"closure{suffix}",
        {},
    )
    if images and any(world.attributes.get(a, {}).keys() != v.keys() for a, v in CLEVR.attributes.items()):
        raise InputError("only CLEVR's sizes, colors, materials and shapes can be rendered")
    make_scene(
        random.Random(), world, palette, min_objects, max_objects
    )  # this rejects bad settings before anything is written
    settings = {
        "train": train, "val": val, "per_scene": per_scene, "min_objects": min_objects,
        "max_objects": max_objects, "images": images, "seed": seed, "world": world,
    }  # fmt: skip
    _claim(made, folder / f"made{suffix}.json", settings)

    for split, number in ((made.train, train), (made.val, val)):
        if not number:
            continue
        info = {"split": split.name, "version": "generated", "seed": seed}
        scenes = _listed(
            make_scenes(number, world, seed, split.name, palette, min_objects, max_objects, images)
        )
        if images:
            from mgn.synthesis.render.folder import render_images

            scenes = render_images(scenes, split.images, seed, workers)
        write_scenes(split.scenes, scenes, info)
        made.records[split.scenes] = number
        files: dict[Path, Iterable[Question]] = {
            split.questions: _clevr_questions(scenes, per_scene, world, seed)
        }
        if split is made.val:
            tests = make_closure_tests(scenes, 1, world, seed)
            files |= {made.closure / f"{test}_val.json": found for test, found in tests.items() if found}
        for path, questions in files.items():
            made.records[path] = write_questions(path, questions, info)
    return made


def _claim(made: GeneratedData, stamp: Path, settings: Mapping[str, object]) -> None:
    """Record the settings, or raise if the folder holds data that was generated with other settings."""
    text = msgspec.json.format(msgspec.json.encode(settings), indent=1) + b"\n"
    if stamp.is_file() and stamp.read_bytes() == text:
        return
    paths = [
        path for split in (made.train, made.val) for path in (split.questions, split.scenes, split.images)
    ]
    if taken := [path for path in (*paths, made.closure) if path.exists()]:
        raise InputError(f"{taken[0]}: exists, and was not made with these settings; name another folder")
    with atomic_path(stamp) as draft:
        draft.write_bytes(text)


def _clevr_questions(
    scenes: Collection[Scene] | Mapping[int, Scene],
    per_scene: int,
    world: World,
    seed: int,
    templates: Collection[str] | None = None,
) -> Iterator[Question]:
    families = clevr_families(world)
    if templates is not None:
        known = dict.fromkeys(family.template for family in families)
        if not templates or not known.keys() >= set(templates):
            raise InputError(f"choose templates from {', '.join(known)}")
        families = [family for family in families if family.template in templates]
    rng = random.Random(f"questions {seed}")
    made = ask_about(_listed(scenes), families, per_scene, world, rng)
    return _numbered(made, test_only=False)


def _numbered(made: Iterable[GeneratedQuestion], test_only: bool) -> Iterator[Question]:
    for index, item in enumerate(made):
        image = (item.scene.image_index, item.scene.image_filename, item.scene.split)
        yield Question(item.text, index, *image, item.answer, item.program, item.family, test_only, True)


def _listed(scenes: Collection[Scene] | Mapping[int, Scene]) -> list[Scene]:
    return list(scenes.values() if isinstance(scenes, Mapping) else scenes)
