"""What each part of the default model adds: train it further without that part, and measure.

    python benchmarks/ablations.py $MGN_DATA OUT [VARIANT ...]

Every variant, the full one too, starts from the shipped weights and learns from a quarter of the corpora.
"""

import json
import sys
from pathlib import Path

from part_tests import make_tests, percent_right

import mgn
from mgn.experiments.ablations import borrow_checkpoints

BUDGET = {
    "tagger.steps": 0,
    "matcher.steps": 800,
    "matcher.learning_rate": 2e-3,
    "programs.steps": 1000,
    "programs.learning_rate": 7e-4,
    "answers.steps": 50,
    **{f"{stage}.keep_last": True for stage in ("matcher", "programs", "answers")},
    "graph_paraphrases": 40_000,
    "paraphrases": 32_000,
    "attachments": 10_000,
    "clevr": 8000,
    "recombined": 4000,
    "repeats": 2,
    "made_questions": 2,
}
VARIANTS = {
    "full": {},
    "no-h_st": {"model.fusion": False},
    "softmax": {"model.sinkhorn_iterations": 0},
    "no-gin": {"model.encoder": "none"},
    "no-consensus": {"model.consensus_rounds": 0},
    "no-reinforce": {"answers.steps": 0},
}
BENCHMARKS = {
    "clevr_official": ("clevr/val_official.json", "clevr/CLEVR_val_scenes.json"),
    "humans_val": ("clevr/humans_val.json", "clevr/CLEVR_val_scenes.json"),
    "dev_official": ("gqa_subset/dev_official.json.gz", "gqa_subset/dev_sceneGraphs.json.gz"),
}
GRAPH_QUESTIONS = (
    *(
        f"train_{name}.json.gz"
        for name in ("on_graphs", "ambiguous", "photos", "programs_only", "logical_forms")
    ),
    "train_caption_graphs.csv.gz",
)

data, out = map(Path, sys.argv[1:3])
clevr, gqa, world = data / "clevr", data / "gqa_subset", mgn.read_world("gqa")
people, questions = (
    mgn.read_questions(clevr / f"{name}.json.gz") for name in ("humans_train", "train_regenerated")
)
scenes, graphs = (
    mgn.read_scenes(clevr / "CLEVR_train_scenes.json"),
    mgn.read_scenes(gqa / "train_sceneGraphs.json.gz"),
)
asked = [one for name in GRAPH_QUESTIONS for one in mgn.read_questions(gqa / name, world)[::4]]
captions = mgn.read_caption_pairs(gqa / "train_captions.json.gz")[::4]
tests = make_tests(list(mgn.read_scenes(gqa / "dev_sceneGraphs.json.gz").values()))


def measure(model):
    figures = {}
    for name, (own_questions, own_scenes) in BENCHMARKS.items():
        result = mgn.evaluate(
            model, mgn.read_questions(data / own_questions), mgn.read_scenes(data / own_scenes)
        )
        figures[name] = round(100 * result.accuracy.value, 1)
    return figures | {name: percent_right(model, cases) for name, cases in tests.items()}


rows = {"shipped": measure(mgn.load())}
for variant in sys.argv[3:] or VARIANTS:
    folder = out / variant
    if not (folder / "config.json").exists():
        if variant == "no-reinforce":
            borrow_checkpoints(out / "full", folder, ["matcher", "programs"])
        options = {"init": "everyday", "settings": BUDGET | VARIANTS[variant], "captions": captions}
        mgn.train_everyday(people, questions, scenes, folder, graphs=(asked, graphs), **options)
    rows[variant] = measure(mgn.load(folder))
print(json.dumps(rows, indent=1))
