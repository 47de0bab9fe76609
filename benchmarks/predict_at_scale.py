"""Time and peak memory of `mgn predict` on as many questions as CLEVR's val split has, and ten times that.

    python benchmarks/predict_at_scale.py QUESTIONS SCENES [--models NAME ...] [--sizes N ...] [--out FILE]

The questions are made from those of a file that has answers; see MADE. Each size is answered by the
command, in a process of its own. Needs 1.5 GB of scratch space.
"""

import argparse
import json
import random
import re
import shlex
import string
import sys
import tempfile
import time
from collections import defaultdict
from contextlib import suppress
from itertools import cycle, product
from pathlib import Path

import psutil

import mgn

MADE = (
    "JSON Lines without programs. The scenes take turns, with ten questions each, drawn from the scene's "
    "own in the source file. Every word that has synonyms in CLEVR is drawn anew, and one question in a "
    "hundred ends in a made-up word, so that the vocabulary never stops growing."
)
MODELS = ("clevr", "everyday", "clevr", "clevr")  # several times, since the rate varies from run to run
SIZES = (150_000, 1_500_000)
PER_SCENE = 10
_SAYINGS = (
    "thing object|things objects|sphere ball|spheres balls|cube block|cubes blocks|"
    "large big|small tiny|metal metallic shiny|rubber matte"
)
SYNONYMS = {word: group.split() for group in _SAYINGS.split("|") for word in group.split()}
SWAPPED = re.compile(rf"\b({'|'.join(SYNONYMS)})\b")


def write_questions(source: Path, path: Path, size: int) -> int:
    """Returns the number of distinct texts."""
    asked = defaultdict(list)
    for question in mgn.iter_questions(source):
        asked[question.image_filename].append((question.question, question.answer))
    rng, images, texts = random.Random(0), cycle(asked), set()
    with path.open("w") as file:
        for index in range(size):
            if index % PER_SCENE == 0:
                image = next(images)
            text, answer = rng.choice(asked[image])
            text = SWAPPED.sub(lambda word: rng.choice(SYNONYMS[word[0]]), text)
            if rng.random() < 0.01:
                text = f"{text.rstrip('?')} {''.join(rng.choices(string.ascii_lowercase, k=9))}?"
            texts.add(hash(text))
            print(json.dumps({"image_filename": image, "question": text, "answer": answer}), file=file)
    return len(texts)


def watch(call: list[object]) -> tuple[float, int]:
    """The seconds that a command takes, and the most bytes that it and its workers held together."""
    start, peak = time.perf_counter(), 0
    process = psutil.Popen(call, stdout=sys.stderr)
    while process.poll() is None:
        with suppress(psutil.NoSuchProcess):
            peak = max(peak, sum(one.memory_info().rss for one in (process, *process.children())))
        time.sleep(0.2)
    if process.returncode:
        sys.exit("mgn predict failed")
    return time.perf_counter() - start, peak


def measure(model: str, source: Path, scenes: Path, size: int) -> dict[str, object]:
    with tempfile.TemporaryDirectory() as scratch:
        questions, out = Path(scratch, "questions.jsonl"), Path(scratch, "predictions.jsonl")
        distinct = write_questions(source, questions, size)
        files = ["--questions", questions, "--scenes", scenes, "--out", out]
        wall, peak = watch([sys.executable, "-m", "mgn", "predict", "--model", model, *files])
        with questions.open() as asked, out.open() as given:
            pairs = zip(map(json.loads, asked), map(json.loads, given), strict=True)
            right = sum(question["answer"] == prediction["answer"] for question, prediction in pairs)
    return {
        "model": model,
        "questions": size,
        "distinct_texts": distinct,
        "answered_right": right,
        "wall_seconds": round(wall, 1),
        "questions_per_second": round(size / wall),
        "peak_mb": round(peak / 1e6),
    }


if __name__ == "__main__":
    options = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    options.add_argument("questions", type=Path)
    options.add_argument("scenes", type=Path)
    options.add_argument("--models", nargs="+", default=MODELS)
    options.add_argument("--sizes", type=int, nargs="+", default=SIZES)
    options.add_argument("--hardware", help="what to record as the machine")
    options.add_argument("--out", type=Path, default=Path(__file__).with_suffix(".json"))
    given = options.parse_args()
    runs: list[dict[str, object]] = []
    result = {
        "command": shlex.join(["python", *sys.argv]),
        "hardware": given.hardware,
        "cores": psutil.cpu_count(),
        "made": MADE,
        "runs": runs,
    }
    for model, size in product(given.models, given.sizes):
        runs.append(measure(model, given.questions, given.scenes, size))
        print(runs[-1], flush=True)
        given.out.write_text(json.dumps(result, indent=1) + "\n")
