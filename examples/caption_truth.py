"""Check captions against a scene with the default model."""

import random

from mgn import CaptionChecker, make_scene

scene = make_scene(random.Random(0), max_objects=3)
print(scene.listing())

checker = CaptionChecker.load()
first, second, _ = scene.objects
for caption in (
    f"There is a {first}.",
    f"The {first} is left of the {second}.",
    f"The {first} is right of the {second}.",
    "There is a cube and a yellow ball.",
):
    verdict = checker.check(scene, caption)
    print(f"{verdict.truth!s:<5} {verdict.probability:.3f}  {caption}")
