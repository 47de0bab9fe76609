"""Takes the samples of GQA, GQA-SGL and VQAv2 along every path: python benchmarks/photographs.py DATA

The samples hold one and three questions to train on, and the models are scored on those same
questions. So this shows that the paths work, and says nothing of accuracy on the real sets.
It downloads DETR and BERT, and needs 13 GB of memory and 10 GB of disk.
"""

import contextlib
import json
import shlex
import sys
import tempfile
import time
from pathlib import Path

from click.testing import CliRunner

import mgn
from mgn.cli.main import main

GQA, VQA = "data/gqa/questions.json", "data/vqav2/questions.json"
BRIEFLY = "--set easiest.steps=0 --set short.steps=0 --set all.steps=30"
KEPT = {"images", "counts", "validation", "questions", "dataset", "source", "right", "total"}
COMMANDS = {
    "GQA, from photographs": [
        f"train deal --questions {GQA} --val-questions {GQA} --images data/gqa/images "
        f"--detector facebook/detr-resnet-50 {BRIEFLY} --out gqa",
        f"eval --model gqa --questions {GQA} --images data/gqa/images",
        "data regions --images data/gqa/images --out gqa-regions",
        f"predict --model gqa --questions {GQA} --regions gqa-regions --out gqa.jsonl",
        f"data submission --questions {GQA} --predictions gqa.jsonl --out gqa.json",
        f"eval --questions {GQA} --predictions gqa.json",
    ],
    "GQA-SGL; no.jsonl answers no to everything": [
        "data check --questions data/gqa_sgl",
        "eval --questions data/gqa_sgl --predictions no.jsonl",
        "train deal --questions data/gqa_sgl --regions gqa-regions --out refused",
    ],
    "VQAv2, on stand-ins: another image's features under the sample's image id": [
        "data regions stand-in.tsv --out stand-in",
        f"train deal --questions {VQA} --val-questions {VQA} --regions stand-in {BRIEFLY} --out vqa",
        f"eval --model vqa --questions {VQA} --regions stand-in",
    ],
    "The paper preset with BERT, on the same stand-ins; each batch is the three questions": [
        f"train deal --preset paper --questions {VQA} --val-questions {VQA} --regions stand-in "
        "--set all.steps=3 --set all.validate_every=1 --out paper",
    ],
}


def prepare(data: Path) -> None:
    Path("data").symlink_to(data)
    features = Path("data/vqav2/features_36.tsv").read_text().splitlines()[0].partition("\t")[2]
    Path("stand-in.tsv").write_text(f"{mgn.read_questions(VQA)[0].image_index}\t{features}\n")
    noes = [{"question_index": q.question_index, "answer": "no"} for q in mgn.read_questions("data/gqa_sgl")]
    Path("no.jsonl").write_text("\n".join(map(json.dumps, noes)))


def run(command: str) -> dict[str, object]:
    started = time.process_time()
    result = CliRunner().invoke(main, [*shlex.split(command), "--json"], catch_exceptions=False)
    outcome: dict[str, object] = {"command": f"mgn {command}"}
    if result.exit_code:
        outcome["error"] = result.stderr.strip().splitlines()[-1]
    else:
        outcome |= {name: value for name, value in json.loads(result.stdout).items() if name in KEPT}
    outcome["cpu_seconds"] = round(time.process_time() - started, 1)
    print(outcome, file=sys.stderr)
    return outcome


if __name__ == "__main__":
    data = Path(sys.argv[1]).resolve()
    results: dict[str, object] = {
        "note": "Scored on the questions trained on: this shows that the paths work, and is no accuracy.",
    }
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        prepare(data)
        results |= {title: list(map(run, commands)) for title, commands in COMMANDS.items()}
        log = map(json.loads, Path("paper/metrics.jsonl").read_text().splitlines())
        results["The paper preset's losses"] = {
            entry["step"]: entry["train"] for entry in log if entry["step"]
        }
    print(json.dumps(results, indent=1))
