"""List, beside the shipped weights, the GQA images that they learned from. Run it after retraining.

python benchmarks/trained_images.py $MGN_DATA
"""

import sys
from pathlib import Path

import mgn
from mgn.io.image_names import image_key
from mgn.io.model_folder import SHIPPED, TRAINED_IMAGES


def images(*files):
    questions = (question for file in files for question in mgn.iter_questions(file, mgn.read_world("gqa")))
    return {image_key(question.image_filename) for question in questions if question.image_filename}


data = Path(sys.argv[1])
subset = data / "gqa_subset"
graphs = {
    image_key(scene.image_filename)
    for scene in mgn.read_scenes(subset / "train_sceneGraphs.json.gz").values()
}
asked = ("on_graphs", "ambiguous", "photos", "programs_only", "logical_forms")
seen = graphs | images(*(subset / f"train_{name}.json.gz" for name in asked))
for model, ids in {
    "everyday": seen,
    "deal-gqa": seen,
    "photo-parser": seen - images(data / "gqa_sgl"),
}.items():
    (SHIPPED / model / TRAINED_IMAGES).write_text("".join(f"{name}\n" for name in sorted(ids)), "utf-8")
    print(f"{model}: {len(ids):,} images")
