"""The everyday model: python benchmarks/everyday.py DATA MODEL PLOT.png > benchmarks/everyday.json

A language model wrote fresh_questions.tsv and fresh_captions.tsv, and worked out their answers with code of
its own. It had seen neither the model nor its training data.
"""

import csv
import json
import sys
import warnings
from collections import Counter, defaultdict
from itertools import chain
from pathlib import Path
from unittest.mock import patch

import numpy as np
import torch
from matplotlib.figure import Figure
from structures import new_structures

import mgn
from mgn.training.mgn.corpora.humans import part_of

data, model, plot = Path(sys.argv[1]), mgn.load(sys.argv[2]), sys.argv[3]
clevr = data / "clevr"
train, val = (mgn.read_scenes(clevr / f"CLEVR_{split}_scenes.json") for split in ("train", "val"))
made = mgn.make_scenes(400, split="val", seed=16)
warnings.simplefilter("ignore", mgn.NotClevrWarning)


def rows_of(questions, scenes):
    return [(one.question, scenes.for_question(one), one.answer) for one in questions]


def answered(rows):
    predictions = model.predict([mgn.Example(text, scene) for text, scene, _ in rows])
    return [(one, one.answer == answer) for one, (_, _, answer) in zip(predictions, rows, strict=True)]


def tally(outcomes):
    plain = [right for one, right in outcomes if one.answer is not None and not one.warning]
    return {
        "questions": len(outcomes),
        "right": sum(right for _, right in outcomes),
        "no answer": sum(one.answer is None for one, _ in outcomes),
        "answered with no warning": len(plain),
        "of those, wrong": plain.count(False),
    }


def fresh(name):
    with Path(__file__).with_name(f"fresh_{name}.tsv").open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE))


def draw(groups):
    figure = Figure((6, 3.6), layout="constrained")
    axes = figure.add_subplot(xlabel="Questions answered, the most confident first (%)", ylabel="Right (%)")
    for name, outcomes in groups.items():
        hits = [right for _, right in sorted(outcomes, key=lambda outcome: -outcome[0].confidence)]
        counts, figures = np.arange(1, len(hits) + 1), tally(outcomes)
        (line,) = axes.plot(
            100 * counts / len(hits), 100 * np.cumsum(hits) / counts, label=f"{name} ({len(hits)})"
        )
        plain = figures["answered with no warning"]
        axes.plot(
            100 * plain / len(hits),
            100 - 100 * figures["of those, wrong"] / plain,
            "o",
            color=line.get_color(),
        )
    axes.plot([], [], "o", color="gray", label="all answers without a warning")
    axes.set(xlim=(10, 100), ylim=(80, 100.5))
    axes.grid(alpha=0.3)
    axes.legend(loc="lower left")
    figure.savefig(plot, dpi=130)


people = {
    "CLEVR-Humans, validation": (mgn.read_questions(clevr / "humans_val.json"), val),
    "CLEVR-Humans, held out": (
        [one for one in mgn.read_questions(clevr / "humans_train.json.gz") if part_of(one) == "test"],
        train,
    ),
}
groups = {name: answered(rows_of(*pair)) for name, pair in people.items()}
draw(groups)
figures = {name: tally(outcomes) for name, outcomes in groups.items()}

given = [(one.confidence, right) for one, right in chain(*groups.values()) if one.answer is not None]
bands = {"under 0.9": (0, 0.9), "0.9 to 0.95": (0.9, 0.95), "from 0.95": (0.95, 2)}
figures["calibration"] = {
    name: {"answers": len(band), "confidence": np.mean(band, axis=0)[0], "right": np.mean(band, axis=0)[1]}
    for name, (low, high) in bands.items()
    if (band := [pair for pair in given if low <= pair[0] < high])
}

parser, both = mgn.SceneParser(), [row for pair in people.values() for row in rows_of(*pair)]
pictures = {path.name: path for path in (clevr / "images").glob("*/*.png")}
official = [row for row in both if row[1].image_filename in pictures]
figures["both, with an official image: gold scenes"] = tally(answered(official))
seen = [(text, parser.see(pictures[scene.image_filename]), answer) for text, scene, answer in official]
figures["both, with an official image: pixels"] = tally(answered(seen))
for name, pair in people.items():
    seen = [(text, parser.see(mgn.render(scene).image), answer) for text, scene, answer in rows_of(*pair)]
    figures[f"{name}, from our renders"] = tally(answered(seen))

by_kind = defaultdict(list)
for row in fresh("questions"):
    by_kind[row["kind"]].append(
        (row["question"], made[int(row["image_index"])], None if row["answer"] == "none" else row["answer"])
    )
figures["fresh questions"] = tally(answered(list(chain(*by_kind.values()))))
figures["fresh questions, by kind"] = {kind: tally(answered(rows)) for kind, rows in by_kind.items()}

checker, verdicts = mgn.CaptionChecker.load(sys.argv[2]), Counter()
for row in fresh("captions"):
    try:
        truth = checker.check(made[int(row["image_index"])], row["caption"]).truth
        verdicts["right" if truth == (row["truth"] == "true") else "wrong"] += 1
    except mgn.InputError:
        verdicts["refused"] += 1
figures["fresh captions"] = dict(verdicts)

tests = {
    "official": mgn.read_questions(clevr / "val_official.json"),
    "closure": list(chain(*mgn.read_closure_tests(data / "closure").values())),
    **new_structures(val),
}
figures |= {name: tally(answered(rows_of(questions, val))) for name, questions in tests.items()}

torch.manual_seed(0)
with patch.object(model.network, "matcher", mgn.MGN(model.config).network.matcher):
    figures["both, with an untrained matcher"] = tally(answered(both))
print(json.dumps(figures, indent=1))
