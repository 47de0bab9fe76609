"""Questions with two readings, of which only one fits the scene.

In "the cube that is left of the ball that is behind the block and right of the cylinder", either the
cube or the ball is right of the cylinder. Words alone can get only half of such questions' programs.
"""

import random
from collections.abc import Sequence

from executor.interpreter import execute
from executor.scene import Scene, SceneObject
from mgn.datasets.records import Question
from programs.clevr import CLEVR
from programs.world import World

_TRIES = 400  # for each question


def attachment_questions(scenes: Sequence[Scene], count: int = 500, world: World = CLEVR) -> list[Question]:
    """Generate up to ``count`` questions, alternating between the two readings."""
    rng = random.Random(0)
    roomy = [scene for scene in scenes if len(scene.objects) >= 4]
    questions: list[Question] = []
    for _ in range(count * _TRIES if roomy and world.relations else 0):
        scene, asked = rng.choice(roomy), rng.choice(list(world.attributes))
        first, *others = rng.sample(scene.objects, 4)
        mentions = [_mention(first, world, rng, asked), *(_mention(item, world, rng) for item in others)]
        (a, fa), (b, fb), (c, fc), (d, fd) = mentions
        r, s, t = rng.choices(list(world.relations), k=3)
        second, third = f"relate[{s}](unique({fc % 'scene'}))", f"relate[{t}](unique({fd % 'scene'}))"
        readings = [
            f"intersect(relate[{r}](unique({fb % second})), {third})",
            f"relate[{r}](unique({fb % f'intersect({second}, {third})'}))",
        ]
        runs = [execute(f"query_{asked}(unique({fa % reading}))", scene, world) for reading in readings]
        meant, other = runs[len(questions) % 2], runs[1 - len(questions) % 2]
        if meant.answer is None or other.answer is not None:
            continue
        r, s, t = (rng.choice(world.relations[name].phrases) for name in (r, s, t))
        text = f"What {asked} is the {a} that is {r} the {b} that is {s} the {c} and {t} the {d}?"
        image = scene.image_index, scene.image_filename, scene.split
        questions.append(
            Question(text, len(questions), *image, meant.answer, meant.program, None, True, True)
        )
        if len(questions) == count:
            break
    return questions


def _mention(item: SceneObject, world: World, rng: random.Random, unsaid: str = "") -> tuple[str, str]:
    """Describe the object by some attributes, both as words and as nested filters around a ``%s``."""
    said = {name: value for name, value in item.attributes.items() if name != unsaid and rng.random() < 0.5}
    words, filters = [world.words(*pair)[0] for pair in said.items()], "%s"
    for name, value in said.items():
        filters = f"filter_{name}[{value}]({filters})"
    return " ".join(words if world.noun_attribute in said else [*words, world.nouns[0]]), filters
