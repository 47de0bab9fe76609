"""Plain questions whether a thing is there. People ask many, and GQA few."""

import random
from collections.abc import Sequence

from mgn.datasets.records import Question
from mgn.perception.photographs.network import PRESUPPOSED
from mgn.perception.photographs.roles import step_roles
from programs.world import World

_EACH = 5  # of yes and of no, for a picture
_CLASSES = "person", "animal", "vehicle", "furniture", "food"


def _shown(questions: Sequence[Question], world: World) -> list[str]:
    """The names that a picture's questions take for granted, and their broad classes."""
    names = {
        step.value
        for program in filter(None, (one.program for one in questions))
        for step, role in zip(program.steps, step_roles(program), strict=True)
        if step.operation == "filter" and step.attribute == "name" and role == PRESUPPOSED
    }
    return sorted(names | {name for name in _CLASSES if names & world.covered(name)})


def presence_questions(by_picture: Sequence[Sequence[Question]], world: World) -> list[list[Question]]:
    """A thing counts as absent if another picture shows it, and none of this one's many questions or answers
    speaks of its like. That is sometimes wrong."""
    rng, shown = random.Random(0), [_shown(own, world) for own in by_picture]
    anywhere, made = [name for names in shown for name in names], []
    for own, names in zip(by_picture, shown, strict=True):
        said = {step.value for one in own if one.program for step in one.program.steps}
        said |= {one.answer for one in own if one.answer}
        absent = [name for name in anywhere if said.isdisjoint(world.covered(name))]
        made.append(
            [
                Question(f"Is there a {name}?", answer=answer)
                for answer, some in (("yes", names), ("no", absent))
                for name in rng.sample(some, min(_EACH, len(some)))
            ]
        )
    return made
