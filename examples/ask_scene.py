"""Ask the default model about a scene, and print its program and the objects that it used."""

import mgn

model = mgn.load()
scene = mgn.make_scenes(1)[0]  # or mgn.read_scenes("CLEVR_val_scenes.json")[0]
print(*map(scene.describe, range(len(scene.objects))), sep="\n")

prediction = model.ask(scene, "How many big things are there?")
print(prediction.answer, prediction.program, f"confidence {prediction.confidence:.2f}", sep="\n")
for reference in prediction.references:
    print(reference.text, "→", reference.objects)
