"""Answer a question from pixels: python examples/ask_image.py [IMAGE ["QUESTION"]]

Without an image, it renders one.
"""

import random
import sys

import mgn
from mgn import make_scene, render

image = sys.argv[1] if sys.argv[1:] else render(make_scene(random.Random(1))).image
question = sys.argv[2] if sys.argv[2:] else "How many metal things are there?"

scene = mgn.load_scene(image)
for index, item in enumerate(scene.objects):
    print(f"{scene.describe(index):32} at {item.pixel_coords[:2]}, confidence {item.confidence:.2f}")

print(question, mgn.load().ask(scene, question).answer)
