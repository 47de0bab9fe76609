"""The shipped DEAL from pixels, beside other models; how often it warns; and when it gives no answer.

python benchmarks/deal.py DATA [MODEL ...] > benchmarks/deal.json
"""

import json
import random
import sys
from collections import defaultdict
from pathlib import Path

import mgn
from mgn.evaluation.accuracy import Accuracy


def figures(answers):
    unanswered = sum(one.prediction.answer is None for one in answers)
    warned = sum(bool(one.prediction.warning) for one in answers)
    return Accuracy.of(one.right for one in answers).to_json() | {"unanswered": unanswered, "warned": warned}


clevr, parser = Path(sys.argv[1], "clevr"), mgn.SceneParser()
result = {}
questions = mgn.read_questions(clevr / "image_questions.json.gz")
result["from pixels"] = {
    name: figures(list(mgn.predict(mgn.load(name), questions, images=clevr / "images", parser=parser)))
    for name in ("deal", *sys.argv[2:])
}

deal, scenes = mgn.load("deal"), mgn.read_scenes(clevr / "CLEVR_val_scenes.json")
regenerated = mgn.read_questions(clevr / "val_regenerated.json.gz")
closure = sorted(Path(sys.argv[1], "closure").glob("*_val.json"))
tests = {
    "val_official": mgn.read_questions(clevr / "val_official.json"),
    "val_regenerated": regenerated,
    "humans_val": mgn.read_questions(clevr / "humans_val.json"),
    "closure": [one for path in closure for one in mgn.read_questions(path)],
}
result |= {name: figures(list(mgn.predict(deal, asked, scenes))) for name, asked in tests.items()}

# Each question is put to the first of the shuffled validation scenes on which its program fails.
rng, failed = random.Random(0), []
for question in regenerated:
    runs = (mgn.execute(question.program, scene) for scene in rng.sample(list(scenes.values()), len(scenes)))
    if run := next((run for run in runs if run.answer is None), None):
        failed.append((mgn.Example(question.question, run.scene), run))
declined = defaultdict(list)
for prediction, (_, run) in zip(deal.predict([example for example, _ in failed]), failed, strict=True):
    cause = "several fit" if run.values[-1] else "none fits"
    is_later = any(step.operation == "unique" for step in run.program.steps[: run.failed_step])
    for group in ("all", cause, "a later reference" if is_later else "the first reference"):
        declined[group].append(prediction.answer is None)
result["ill-posed"] = {group: Accuracy.of(outcomes).to_json() for group, outcomes in declined.items()}
print(json.dumps(result, indent=1))
