"""Compare DEAL with MGN, and find the word and the object that most affect its answer."""

import mgn

scenes = mgn.make_scenes(50, split="val")
questions = mgn.make_questions(scenes, per_scene=4)
for name in ("clevr", "deal"):
    print(f"{name:<6}{mgn.evaluate(mgn.load(name), questions, scenes).accuracy}")

question = questions[0]
scene = scenes.for_question(question)
weights = mgn.load("deal").weigh(mgn.Example(question.question, scene))
print(question.question, weights.answers)
print("heaviest word:", weights.words[weights.word_weights.argmax()])
print("heaviest object:", scene.describe(weights.region_weights.argmax()))
