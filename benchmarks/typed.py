"""Typed text about real graphs: python benchmarks/typed.py DATA MODEL PLOT.png > benchmarks/typed.json

A language model wrote and labelled typed_questions.json from the graphs alone, before the model was trained.
It had seen neither the grammar nor the model.
"""

import json
import sys
from collections import Counter, defaultdict
from pathlib import Path
from typing import NamedTuple

import numpy as np
from matplotlib.figure import Figure

import mgn
from mgn.evaluation.accuracy import Accuracy

CORE = ("plain", "count", "negation", "quantifier", "number_comparison", "superlative", "multi_hop")

folder, name, plot = Path(sys.argv[1], "gqa_subset"), sys.argv[2], sys.argv[3]
model, checker = mgn.load(name), mgn.CaptionChecker.load(name)
scenes = mgn.read_scenes(folder / "dev_sceneGraphs.json.gz")


class Outcome(NamedTuple):
    kind: str
    right: bool
    confidence: float | None = None  # None if there is no answer
    warned: bool = False


def asked(records):
    examples = [mgn.Example(one["question"], scenes[str(one["imageId"])]) for one in records]
    for record, found in zip(records, model.predict(examples), strict=True):
        confidence = None if found.answer is None else found.confidence
        yield Outcome(
            record["kind"], found.answer in (record["answers"] or [None]), confidence, bool(found.warning)
        )


def checked(records):
    for record in records:
        try:
            verdict = checker.check(scenes[str(record["imageId"])], record["caption"])
        except mgn.InputError:
            yield Outcome(record["kind"], False)
        else:
            confidence = max(verdict.probability, 1 - verdict.probability)
            yield Outcome(record["kind"], verdict.truth == record["truth"], confidence, bool(verdict.warning))


def bins(outcomes):
    """For each tenth of confidence that has answers: their number, mean confidence and accuracy."""
    groups = defaultdict(list)
    for one in outcomes:
        if one.confidence is not None:
            groups[min(int(10 * one.confidence), 9)].append((one.confidence, one.right))
    return np.array([(len(own), *np.mean(own, axis=0)) for _, own in sorted(groups.items())])


def summary(outcomes):
    by_kind, tally = defaultdict(list), Counter()
    for one in outcomes:
        by_kind[one.kind].append(one.right)
        said = "no answer" if one.confidence is None else "a warning" if one.warned else "no warning"
        tally[f"{'right' if one.right else 'wrong'}, {said}"] += 1
    counts, confidences, accuracies = bins(outcomes).T
    return {
        "all kinds": Accuracy.of(one.right for one in outcomes).to_json(),
        "by kind": {kind: f"{sum(own)} of {len(own)}" for kind, own in by_kind.items()},
        "outcomes": dict(sorted(tally.items())),
        "calibration error": round(np.average(abs(confidences - accuracies), weights=counts), 4),
    }


def draw(groups):
    figure = Figure((4.6, 4.2), layout="constrained")
    axes = figure.add_subplot(
        xlabel="Mean confidence", ylabel="Share right", xlim=(0, 1.06), ylim=(-0.06, 1.1)
    )
    axes.plot([0, 1], [0, 1], color="gray", linewidth=0.8)
    for (label, outcomes), shift in zip(groups.items(), (7, -13), strict=True):
        counts, confidences, accuracies = bins(outcomes).T
        (points,) = axes.plot(confidences, accuracies, "o", label=label)
        for count, *place in zip(counts, confidences, accuracies, strict=True):
            style = {"ha": "center", "fontsize": 8, "color": points.get_color()}
            axes.annotate(f"{count:.0f}", place, (0, shift), textcoords="offset points", **style)
    axes.grid(alpha=0.3)
    axes.legend(loc="center left", title="Numbers: answers in the bin", title_fontsize=8)
    figure.savefig(plot, dpi=130)


figures, pooled = {}, {"Questions": [], "Captions": []}
for path in (folder / "dev_typed.json", Path(__file__).with_name("typed_questions.json")):
    test = json.loads(path.read_bytes())
    questions, captions = list(asked(test["questions"])), list(checked(test["captions"]))
    core = Accuracy.of(one.right for one in questions if one.kind in CORE).to_json()
    figures[path.name] = {
        "questions": {"core kinds": core, **summary(questions)},
        "captions": summary(captions),
    }
    pooled["Questions"] += questions
    pooled["Captions"] += captions
draw(pooled)
print(json.dumps(figures, indent=1))
