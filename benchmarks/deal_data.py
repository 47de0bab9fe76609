"""Write the questions and scenes that the shipped DEAL trains on.

    python benchmarks/deal_data.py DATA OUT

Most are made here. CLEVR's own wording comes from DATA/clevr/train_regenerated.json.gz, less the
questions on every scene whose image is in DATA/clevr/images: those images measure the model.
"""

import sys
from dataclasses import replace
from pathlib import Path

import mgn

SCENES, SHORT, ANY = 30_000, 8, 12  # made scenes, and the questions of each kind on each
REPEATS = 4  # of each question in CLEVR's wording
OFFSET = 1_000_000  # keeps the made scenes' indices apart from the release's

clevr, out = Path(sys.argv[1], "clevr"), Path(sys.argv[2])
pictured = {path.name for path in clevr.glob("images/*/*.png")}
official = [
    scene
    for scene in mgn.read_scenes(clevr / "CLEVR_train_scenes.json").values()
    if scene.image_filename not in pictured
]
indices = {scene.image_index for scene in official}
worded = [q for q in mgn.read_questions(clevr / "train_regenerated.json.gz") if q.image_index in indices]

made = [
    replace(scene, image_index=OFFSET + index, image_filename=f"CLEVR_train_{OFFSET + index}.png")
    for index, scene in mgn.make_scenes(SCENES).items()
]
questions = [
    *worded * REPEATS,
    *mgn.make_questions(made, SHORT, seed=1, templates=("zero_hop", "one_hop")),
    *mgn.make_questions(made, ANY, seed=2),
]
mgn.write_scenes(out / "scenes.json", [*official, *made])
count = mgn.write_questions(
    out / "questions.jsonl",
    (replace(question, question_index=index, program=None) for index, question in enumerate(questions)),
)
print(f"{count:,} questions; {len(worded):,} distinct ones on {len(official)} official scenes")
