"""Where DEAL fails on palette B: python benchmarks/cogent_probes.py RUN > benchmarks/cogent_probes.json

RUN is the folder of a finished `mgn cogent run --preset one-hop` on made data.
"""

import json
import sys
from pathlib import Path

import msgspec

import mgn
from mgn.datasets.clevr.release import find_split
from mgn.datasets.region_store import RegionStore
from mgn.evaluation.accuracy import Accuracy
from mgn.experiments.cogent.data import PAIRS_OF_B, is_short
from mgn.experiments.cogent.slots import find_objects, probe_slots, slots_of
from mgn.reports.cogent import BOTH, DISENTANGLED, EQUIVARIANT, PLAIN
from mgn.reports.seeds import in_percent

PAIR = ("color", "shape")

run = Path(sys.argv[1])
if not (run / "chart.png").exists():
    sys.exit(f"{run}: holds no finished run of `mgn cogent run`")
models = {
    name: [mgn.load(folder) for folder in sorted(run.glob(f"seed-*/{name}"))]
    for name in (PLAIN, DISENTANGLED, EQUIVARIANT, BOTH)
}


def read(name):
    split = find_split(run / "data", name)
    return (
        mgn.read_questions(split.questions),
        mgn.read_scenes(split.scenes),
        RegionStore(run / "regions" / name),
    )


def objects_of(questions, scenes, store):
    one_each = {question.image_index: question for question in questions}
    pictures = ((scenes.for_question(one), store.for_question(one)) for one in one_each.values())
    return find_objects(pictures, models[PLAIN][0].config.settings.regions)


def filters(question):
    return {step.attribute: step.value for step in question.program.steps if step.operation == "filter"}


def asks_half_of_a_new_pair(question, scene):
    last = question.program.steps[-1]
    if not is_short(question, 0) or last.operation != "query" or last.attribute not in PAIR:
        return False
    (meant,) = (one for one in scene.objects if filters(question).items() <= one.attributes.items())
    return (meant.attributes["color"], meant.attributes["shape"]) in PAIRS_OF_B


def right(model, questions, store):
    return Accuracy.of(answer.right for answer in mgn.predict(model, questions, regions=store))


def row(seeds):
    figures = [
        [*one["probe"].summary(), one["other_half_not_named"].value, one["other_half_named"].value]
        for one in seeds
    ]
    return [in_percent(column) for column in zip(*figures, strict=True)]


questions_b, scenes_b, store_b = read("valB")
objects = [objects_of(*read("valA")), objects_of(questions_b, scenes_b, store_b)]
asking = [one for one in questions_b if asks_half_of_a_new_pair(one, scenes_b.for_question(one))]
naming = [one for one in asking if filters(one).keys() & PAIR]
not_naming = [one for one in asking if not filters(one).keys() & PAIR]

record = {
    "objects_of_new_pairs": int(objects[1].among(PAIRS_OF_B).sum()),
    "features": probe_slots(objects, [some.features() for some in objects], PAIRS_OF_B),
}
for name, seeds in models.items():
    record[name] = [
        {
            "probe": probe_slots(objects, [slots_of(model, some) for some in objects], PAIRS_OF_B),
            "other_half_not_named": right(model, not_naming, store_b),
            "other_half_named": right(model, naming, store_b),
        }
        for model in seeds
    ]
record["table"] = {name: row(record[name]) for name in models}
print(json.dumps(msgspec.to_builtins(record), indent=1))
