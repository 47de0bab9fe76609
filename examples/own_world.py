"""Generate data in a world of your own, train a model on it, and ask the model questions.

    python examples/own_world.py [FOLDER]

The world is kitchen.json, beside this file. The data and the model go to FOLDER, by default runs/kitchen.
"""

import sys
from pathlib import Path

import mgn

out = Path(sys.argv[1] if len(sys.argv) > 1 else "runs/kitchen")
world = mgn.read_world(Path(__file__).with_name("kitchen.json"))

data = mgn.make_data(out / "data", train=600, val=50, world=world)
questions = mgn.read_questions(data.train.questions, world)
scenes = mgn.read_scenes(data.train.scenes, world)
model = mgn.train(questions, scenes, out / "model", world=world, preset="quick")

# Neither these scenes nor their questions took part in training.
questions = mgn.read_questions(data.val.questions, world)
scenes = mgn.read_scenes(data.val.scenes, world)
print(f"Accuracy on generated questions: {mgn.evaluate(model, questions, scenes).accuracy}\n")

scene = scenes[0]
print(*map(scene.describe, range(len(scene.objects))), sep="\n")
for question, program in {
    "How many knives are there?": "count(filter_kind[knife](scene))",
    "Is there a washed wooden mug?": (
        "exist(filter_kind[cup](filter_material[wood](filter_state[clean](scene))))"
    ),
    "Are there more kettles than bowls?": (
        "greater_than(count(filter_kind[tea_pot](scene)), count(filter_kind[bowl](scene)))"
    ),
}.items():
    prediction = model.ask(scene, question)
    print(f"\n{question}\n  {prediction.program}")
    print(f"  model: {prediction.answer}; truth: {mgn.execute(program, scene, world).answer}")
