"""Time and peak memory of loading files as large as CLEVR's train split, and a tenth of that.

    python benchmarks/load_at_scale.py QUESTIONS SCENES

The two given files, in the release's format, are repeated under new image indices and written as the
release writes them. Each size is loaded in a process of its own. Needs 1 GB of scratch space, and Linux.
"""

import gzip
import json
import resource
import sys
import tempfile
import time
from collections import defaultdict
from concurrent.futures import ProcessPoolExecutor
from itertools import cycle
from multiprocessing import get_context
from pathlib import Path

import mgn

SCENES = (7_000, 70_000)
PER_SCENE = 10


def records(path: str, key: str) -> list[dict]:
    with (gzip.open if path.endswith(".gz") else open)(path, "rb") as file:
        return json.load(file)[key]


def write_large(folder: Path, size: int) -> None:
    asked = defaultdict(list)
    for question in records(sys.argv[1], "questions"):
        question.pop("template_filename", None)  # the release has none
        asked[question["image_index"]].append(question)
    turns = {index: cycle(questions) for index, questions in asked.items()}
    scenes = cycle(scene for scene in records(sys.argv[2], "scenes") if scene["image_index"] in asked)
    with (
        (folder / "questions.json").open("w") as questions_file,
        (folder / "scenes.json").open("w") as scenes_file,
    ):
        questions_file.write('{"questions": [')
        scenes_file.write('{"scenes": [')
        for index, scene in zip(range(size), scenes, strict=False):
            image = {"image_index": index, "image_filename": f"CLEVR_train_{index:06d}.png", "split": "train"}
            scenes_file.write(", " * bool(index) + json.dumps(scene | image))
            for number in range(index * PER_SCENE, (index + 1) * PER_SCENE):
                question = next(turns[scene["image_index"]]) | image | {"question_index": number}
                questions_file.write(", " * bool(number) + json.dumps(question))
        questions_file.write("]}")
        scenes_file.write("]}")


def load(folder: Path) -> dict[str, float]:
    start, wall = time.process_time(), time.perf_counter()
    scenes = mgn.read_scenes(folder / "scenes.json")
    middle = time.process_time()
    questions = mgn.read_questions(folder / "questions.json")
    return {
        "questions": len(questions),
        "scenes": len(scenes),
        "question_file_mb": round((folder / "questions.json").stat().st_size / 1e6),
        "scenes_cpu_seconds": round(middle - start, 2),
        "questions_cpu_seconds": round(time.process_time() - middle, 2),
        "wall_seconds": round(time.perf_counter() - wall, 2),
        "peak_mb": round(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e6),
    }


if __name__ == "__main__":
    results = []
    for size in SCENES:
        with (
            tempfile.TemporaryDirectory() as scratch,
            ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as fresh,
        ):
            fresh.submit(write_large, Path(scratch), size).result()
            results.append(fresh.submit(load, Path(scratch)).result())
    print(json.dumps(results, indent=1))
