"""NLVR's dev set: what labelled programs and the stages on answers each add.

python benchmarks/nlvr.py $MGN_DATA OUT
"""

import json
import runpy
import sys
import time
from itertools import product
from pathlib import Path

import mgn
from mgn.experiments.ablations import borrow_checkpoints

example = runpy.run_path(str(Path(__file__).parents[1] / "examples" / "nlvr.py"))
STAGES = {
    "reinforce": {},
    "programs": {"rounds": 1, "grounding.steps": 0, "answers.steps": 0},
    "words": {"rounds": 1, "answers.steps": 0},
}
# For each number of labelled programs.
SEEDS = {100: [0], 10: [0, 1, 2], 0: [0]}

data, out = Path(sys.argv[1], "nlvr"), Path(sys.argv[2])
training, (dev, dev_scenes) = (example["read_splits"](data, name) for name in ("hidden", "dev"))
# These show how much of its earlier skill a tuned model keeps.
gqa = Path(sys.argv[1], "gqa_subset")
gqa_scenes = mgn.read_scenes(gqa / "dev_sceneGraphs.json.gz")
gqa_questions = mgn.read_questions(gqa / "dev_official.json.gz")


def plain(sentence):
    return " ".join(sentence.lower().replace(".", " ").split())


seen = {plain(question.question) for question in example["with_programs"](training[0], 100)}
unseen = [question for question in dev if plain(question.question) not in seen]


def measure(model):
    predictions = model.predict([mgn.Example(one.question, dev_scenes.for_question(one)) for one in dev])
    outcomes = [(one.answer == asked.answer, one) for one, asked in zip(predictions, dev, strict=True)]
    trusted = [is_right for is_right, one in outcomes if one.answer and not one.warning]
    return {
        "dev": round(100 * sum(is_right for is_right, _ in outcomes) / len(dev), 1),
        "unseen_sentences": round(100 * mgn.evaluate(model, unseen, dev_scenes).accuracy.value, 1),
        "without_warning": len(trusted),
        "right_without_warning": sum(trusted),
        "gqa_right": mgn.evaluate(model, gqa_questions, gqa_scenes).accuracy.right,
    }


def train(programs, seed, stage):
    """The run's folder. One that is finished is left as it is."""
    folder, started = out / f"{programs}-{seed}-{stage}", time.process_time()
    if not (folder / "config.json").exists():
        if STAGES[stage]:  # its first stages are those of the whole run
            borrow_checkpoints(out / f"{programs}-{seed}-reinforce", folder, ["tagger", "programs"])
        example["train"](*training, folder, programs, seed, example["SETTINGS"] | STAGES[stage])
        (folder / "cpu_seconds.txt").write_text(str(round(time.process_time() - started)))
    return folder


runs = []
for programs, seeds in SEEDS.items():
    for seed, stage in product(seeds, STAGES):
        folder = train(programs, seed, stage)
        run = {"programs": programs, "seed": seed, "after": stage}
        run["cpu_seconds"] = int((folder / "cpu_seconds.txt").read_text())
        runs.append(run | measure(mgn.load(folder)))
sizes = {"dev_questions": len(dev), "unseen_questions": len(unseen)}
print(json.dumps(sizes | {"untuned": measure(mgn.load(world=example["WORLD"])), "runs": runs}, indent=1))
