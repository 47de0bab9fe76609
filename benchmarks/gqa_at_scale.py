"""Time and peak memory of `mgn predict --model gqa`: python benchmarks/gqa_at_scale.py DATA. Needs Linux.

The real graphs and questions are repeated under new ids, up to the size of GQA's release.
"""

import gzip
import json
import os
import sys
import tempfile
import time
from itertools import cycle, islice
from pathlib import Path

QUESTIONS, GRAPHS = 15_000, 75_000


def read(name):
    return json.loads(gzip.decompress(Path(sys.argv[1], "gqa_subset", f"{name}.json.gz").read_bytes()))


def measure(questions, graphs):
    with tempfile.TemporaryDirectory() as folder:
        call = [sys.executable, "-m", "mgn", "predict", "--model", "gqa", "--out", f"{folder}/out.jsonl"]
        for name, records in (("questions", questions), ("scenes", graphs)):
            Path(folder, f"{name}.json").write_text(json.dumps(records))
            call += [f"--{name}", f"{folder}/{name}.json"]
        quiet = [(os.POSIX_SPAWN_DUP2, 2, 1)]  # the record alone goes to stdout
        started = time.perf_counter()
        _, status, usage = os.wait4(os.posix_spawn(sys.executable, call, os.environ, file_actions=quiet), 0)
        seconds = time.perf_counter() - started
    if status:
        sys.exit("mgn predict failed")
    figures = {"wall_seconds": round(seconds, 1), "peak_mb": usage.ru_maxrss // 1024}
    return {"questions": len(questions), "graphs": len(graphs), **figures}


graphs, real = read("train_sceneGraphs"), read("train_on_graphs") | read("train_ambiguous")
# Each question gets its own copy of its graph, so that no work on a graph is shared.
asked = list(enumerate(islice(cycle(real.values()), GRAPHS)))
copies = {number: graphs[question["imageId"]] for number, question in asked}
questions = {
    number: {"imageId": str(number), "question": question["question"]}
    for number, question in asked[:QUESTIONS]
}
runs = [measure(questions, {number: copies[number] for number in questions}), measure(questions, copies)]
print(json.dumps(runs, indent=1))
