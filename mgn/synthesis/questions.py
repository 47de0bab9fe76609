"""Generate questions about scenes, with balanced answers within each family."""

import random
from collections.abc import Collection, Iterator
from dataclasses import dataclass

from executor.closing import closed_scene
from executor.interpreter import run
from executor.scene import Scene
from mgn.synthesis.descriptions import Description, DescriptionSampler, NoFitError
from mgn.synthesis.families import Family
from mgn.synthesis.grammar import Grammar
from programs.program import Program
from programs.world import World

_DRAWS = 20  # attempts for one family on one scene, before moving on to the next family


@dataclass(frozen=True, slots=True)
class GeneratedQuestion:
    """A generated question, with its scene, program and answer."""

    scene: Scene
    text: str
    program: Program
    answer: str
    family: str


@dataclass
class _Tally:
    """How often a family has given each answer."""

    family: Family
    name: str
    answers: dict[str, int]
    made: int = 0

    def draw(self, describer: DescriptionSampler) -> tuple[list[Description], str] | None:
        """Sample a question with one of the rarer answers. Insisting on the rarest would be slow."""
        rarest = min(self.answers.values())
        most = rarest + rarest // 20 + (len(self.answers) > 2)
        for _ in range(_DRAWS):
            try:
                parts, answer = self.family.draw(describer)
            except NoFitError:
                continue
            if answer in self.answers and self.answers[answer] <= most:
                return parts, answer
        return None


def ask_about(
    scenes: Collection[Scene],
    families: list[Family],
    per_scene: int,
    world: World,
    rng: random.Random,
) -> Iterator[GeneratedQuestion]:
    """Yield up to ``per_scene`` distinct questions per scene, trying the least used families first."""
    most_objects = max((len(scene.objects) for scene in scenes), default=0)
    tallies = [
        _Tally(family, f"{family.template}/{index}", dict.fromkeys(family.answers(world, most_objects), 0))
        for index, family in enumerate(families)
    ]
    world.check_closed("making questions")
    grammar, functions = Grammar(world, rng), world.catalogue.by_token
    for given in scenes:
        scene = closed_scene(given, world)
        describer = DescriptionSampler(scene, world, rng)
        asked: set[tuple[str, ...]] = set()
        waiting = sorted(tallies, key=lambda tally: tally.made + rng.random())
        for tally in waiting:  # the list grows: a family that fits the scene is queued again
            if len(asked) == per_scene:
                break
            if (drawn := tally.draw(describer)) is None:
                continue
            parts, answer = drawn
            if (tokens := tuple(tally.family.tokens(parts))) in asked:
                continue
            program = Program(tuple([functions[token] for token in tokens]))
            if run(program, scene).answer != answer:
                raise RuntimeError(f"the interpreter does not confirm {answer!r} for {program}")
            asked.add(tokens)
            tally.answers[answer] += 1
            tally.made += 1
            waiting.append(tally)
            yield GeneratedQuestion(scene, grammar.question(tally.family, parts), program, answer, tally.name)
