"""Compare training on two `torchrun` nodes with one process: python benchmarks/two_nodes.py

Both nodes run on this machine, and meet on the loopback interface.
"""

import json
import socket
import subprocess
import sys
import tempfile
from pathlib import Path

import torch
from safetensors.torch import load_file

import mgn

MGN_SETTINGS = ["model.grounding=soft"] + [
    f"{stage}.{setting}"
    for stage in ("matcher", "programs", "grounding", "answers")
    for setting in ("steps=10", "validate_every=2", "keep_last=true")
]
DEAL_SETTINGS = [
    *(
        "losses=grounded",
        "alpha=1",
        "beta=1",
        "model.encoders.concepts=4",
        "easiest.steps=0",
        "short.steps=0",
    ),
    *("all.steps=60", "all.validate_every=10", "all.keep_last=true"),
    *("all.learning_rate=0.01", "all.batch_size=15"),
]


def train_alone(arguments):
    subprocess.run([sys.executable, "-m", "mgn", *arguments], check=True, stdout=sys.stderr)


def train_on_two_nodes(arguments):
    with socket.create_server(("127.0.0.1", 0)) as server:
        address = "--master-addr=127.0.0.1", f"--master-port={server.getsockname()[1]}"
    torchrun = sys.executable, "-m", "torch.distributed.run", "--nnodes=2", "--nproc-per-node=1", *address
    calls = [[*torchrun, f"--node-rank={rank}", "-m", "mgn", *arguments] for rank in range(2)]
    nodes = [subprocess.Popen(call, stdout=sys.stderr) for call in calls]
    if [node.wait() for node in nodes] != [0, 0]:
        sys.exit("a node failed")


def losses(run):
    rows = map(json.loads, (run / "metrics.jsonl").read_text().splitlines())
    return torch.tensor([row["train"]["loss"] for row in rows if row["train"]], dtype=torch.float64)


def compare(command, settings, scenes, questions):
    with tempfile.TemporaryDirectory() as scratch:
        scene_file, question_file, one, two = (
            Path(scratch, name) for name in ("scenes.json", "questions.json", "one", "two")
        )
        mgn.write_scenes(scene_file, scenes.values())
        mgn.write_questions(question_file, questions)
        arguments = [*command, "--scenes", scene_file, "--questions", question_file]
        arguments += [f"--set={setting}" for setting in settings]
        train_alone([*arguments, "--out", one])
        train_on_two_nodes([*arguments, "--out", two])

        alone, shared = (load_file(run / "weights.safetensors") for run in (one, two))
        gaps = {name: (alone[name].double() - shared[name].double()).abs().flatten() for name in alone}
        largest = {name: gap.max().item() for name, gap in gaps.items() if len(gap)}
        return {
            "largest difference in a loss": (losses(one) - losses(two)).abs().max().item(),
            "largest difference in a weight": max(largest.values()),
            "mean difference in the weights": torch.cat(list(gaps.values())).mean().item(),
            "weights that differ most": dict(sorted(largest.items(), key=lambda item: -item[1])[:12]),
        }


usual, small = mgn.make_scenes(30), mgn.make_scenes(100, max_objects=4)
simple_questions = mgn.make_questions(small, 12, templates=["zero_hop"])
figures = {
    "MGN": compare(["train"], MGN_SETTINGS, usual, mgn.make_questions(usual, 10)),
    "DEAL": compare(["train", "deal"], DEAL_SETTINGS, small, simple_questions),
}
print(json.dumps(figures, indent=1))
