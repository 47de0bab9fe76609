"""DEAL models on GQA, from graphs and from photographs.

python benchmarks/deal_gqa.py DATA deal-gqa [MODEL ...] > benchmarks/deal_gqa.json
"""

import json
import sys
from pathlib import Path

import mgn
from mgn.evaluation.accuracy import Accuracy

folder, world = Path(sys.argv[1], "gqa_subset"), mgn.read_world("gqa")
images, graphs = folder / "images", mgn.read_scenes(folder / "dev_sceneGraphs.json.gz")
names = "dev_official", "dev_reconstructed", "dev_photos"
tests = {name: mgn.read_questions(folder / f"{name}.json.gz", world) for name in names}
sgl = mgn.read_questions(Path(sys.argv[1], "gqa_sgl"))
tests["gqa_sgl"] = [one for one in sgl if (images / one.image_filename).exists()]

# Each photograph is parsed once, for all the models.
parser = mgn.PhotoParser()
photographs = {one.image_filename for one in tests["dev_photos"] + tests["gqa_sgl"]}
parsed = {name: parser.see(images / name) for name in sorted(photographs)}


def figures(model, test):
    questions = tests[test]
    if test in ("dev_photos", "gqa_sgl"):
        examples = [mgn.Example(one.question, parsed[one.image_filename]) for one in questions]
    else:
        examples = [mgn.Example(one.question, graphs.for_question(one)) for one in questions]
    answers = [prediction.answer for prediction in model.predict(examples)]
    accuracy = Accuracy.of(bool(one.credit(answer)) for one, answer in zip(questions, answers, strict=True))
    return accuracy.to_json() | {"unanswered": answers.count(None)}


result = {}
for name in sys.argv[2:]:
    model = mgn.load(name)
    result[name] = {test: figures(model, test) for test in tests}
print(json.dumps(result, indent=1))
