"""Typed text about real graphs: python benchmarks/typed.py DATA MODEL > benchmarks/typed.json

A language model wrote and labelled typed_questions.json from the graphs alone, before the model was trained.
It had seen neither the grammar nor the model.
"""

import json
import sys
from collections import Counter, defaultdict
from pathlib import Path

import mgn
from mgn.evaluation.accuracy import Accuracy

CORE = ("plain", "count", "negation", "quantifier", "number_comparison", "superlative", "multi_hop")

folder, name = Path(sys.argv[1], "gqa_subset"), sys.argv[2]
model, checker = mgn.load(name), mgn.CaptionChecker.load(name)
scenes = mgn.read_scenes(folder / "dev_sceneGraphs.json.gz")


def questions(records):
    predictions = model.predict(
        [mgn.Example(one["question"], scenes[str(one["imageId"])]) for one in records]
    )
    by_kind, warnings = defaultdict(list), Counter()
    for record, prediction in zip(records, predictions, strict=True):
        right = prediction.answer in (record["answers"] or [None])
        by_kind[record["kind"]].append(right)
        if prediction.answer is not None:
            warnings[f"{'right' if right else 'wrong'}, {'a' if prediction.warning else 'no'} warning"] += 1
    return {
        "core kinds": Accuracy.of(right for kind in CORE for right in by_kind[kind]).to_json(),
        "all kinds": Accuracy.of(right for own in by_kind.values() for right in own).to_json(),
        "by kind": {kind: f"{sum(own)} of {len(own)}" for kind, own in by_kind.items()},
        "answers": dict(sorted(warnings.items())),
    }


def captions(records):
    verdicts = Counter()
    for record in records:
        try:
            truth = checker.check(scenes[str(record["imageId"])], record["caption"]).truth
            verdicts["right" if truth == record["truth"] else "wrong"] += 1
        except mgn.InputError:
            verdicts["refused"] += 1
    return dict(sorted(verdicts.items()))


figures = {}
for path in (folder / "dev_typed.json", Path(__file__).with_name("typed_questions.json")):
    test = json.loads(path.read_bytes())
    figures[path.name] = questions(test["questions"]) | {"captions": captions(test["captions"])}
print(json.dumps(figures, indent=1))
