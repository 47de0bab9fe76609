"""DEAL on GQA: python benchmarks/deal_gqa.py DATA RUNS > benchmarks/deal_gqa.json

It trains four models into the folder RUNS, and resumes there.
"""

import json
import sys
from pathlib import Path

import mgn

folder, runs = Path(sys.argv[1], "gqa_subset"), Path(sys.argv[2])
images, world = folder / "images", mgn.read_world("gqa")
sgl = mgn.read_questions(Path(sys.argv[1], "gqa_sgl"))
# The network of the preset `skills`, without the lessons and the fresh scenes, which are CLEVR's.
SETTINGS = {"lesson.steps": 0, "fresh_scenes": 0, "group": 4, "model.regions": 32, "model.words": 25}
BLIND = {"model.regions": 0, "alpha": 0, "beta": 0}


def questions(*names):
    return [one for name in names for one in mgn.read_questions(folder / f"{name}.json.gz", world)]


def compare(name, training, pictures, steps, tests, source, **options):
    kept_out = {one.image_filename for one in sgl}
    training = [one for one in training if one.image_filename not in kept_out]
    settings = SETTINGS | {"all.steps": steps, "all.validate_every": steps // 10}
    models = {
        model: mgn.train_deal(
            training, pictures, runs / name / model, world=world, preset="skills", settings=own, **options
        )
        for model, own in (("deal", settings), ("question-only", settings | BLIND))
    }
    scores = {
        test: {
            model: mgn.evaluate(reasoner, asked, **source).accuracy.to_json()
            for model, reasoner in models.items()
        }
        for test, asked in tests.items()
    }
    return {"training questions": len(training), "steps": steps, **scores}


scenes = mgn.read_scenes(folder / "train_sceneGraphs.json.gz")
on_graphs = questions("train_on_graphs", "train_ambiguous")
# Official questions alone choose the checkpoint.
held = set(sorted({one.image_filename for one in on_graphs})[::10])
made = mgn.make_questions(scenes, 6, world)
figures = {
    "scene graphs": compare(
        "graphs",
        [one for one in on_graphs * 4 + made if one.image_filename not in held],
        scenes,
        3000,
        {name: questions(name) for name in ("dev_official", "dev_reconstructed")},
        {"scenes": mgn.read_scenes(folder / "dev_sceneGraphs.json.gz")},
        validation=([one for one in on_graphs if one.image_filename in held], scenes),
    ),
    "photographs": compare(
        "photographs",
        questions("train_photos"),
        images,
        800,
        {
            "dev_photos": questions("dev_photos"),
            "gqa_sgl": [one for one in sgl if (images / one.image_filename).exists()],
        },
        {"images": images},
        detector="photo-parser",
    ),
}
print(json.dumps(figures, indent=1))
