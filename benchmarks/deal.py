"""The shipped DEAL from pixels, by template, beside other models; and how often it warns.

python benchmarks/deal.py DATA [MODEL ...] > benchmarks/deal.json
"""

import json
import sys
from collections import defaultdict
from pathlib import Path

import mgn
from mgn.evaluation.accuracy import Accuracy

clevr, parser, result = Path(sys.argv[1], "clevr"), mgn.SceneParser(), {}
questions = mgn.read_questions(clevr / "image_questions.json.gz")
for name in ("deal", *sys.argv[2:]):
    scored = mgn.evaluate(mgn.load(name), questions, images=clevr / "images", parser=parser)
    groups = defaultdict(Accuracy)
    for family, accuracy in scored.by_family.items():
        groups[family.split("/")[0]] += accuracy
    groups |= {"zero_hop and one_hop": groups["zero_hop"] + groups["one_hop"], "all": scored.accuracy}
    result[name] = {group: accuracy.to_json() for group, accuracy in groups.items()}

deal, scenes = mgn.load("deal"), mgn.read_scenes(clevr / "CLEVR_val_scenes.json")
for name in ("val_official", "humans_val"):
    answers = list(mgn.predict(deal, mgn.read_questions(clevr / f"{name}.json"), scenes))
    result[name] = {
        group: Accuracy.of(one.right for one in answers if bool(one.prediction.warning) == warned).to_json()
        for group, warned in (("with a warning", True), ("without", False))
    }
print(json.dumps({"command": " ".join(["python benchmarks/deal.py", *sys.argv[1:]]), **result}, indent=1))
