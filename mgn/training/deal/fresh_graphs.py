"""The wording of real questions, refilled with the words of the training graphs and of parts of them."""

import random
from collections import Counter
from collections.abc import Callable, Sequence

from executor.scene import Scene
from mgn.datasets.records import Question
from mgn.datasets.regions import Regions, with_implied_labels
from mgn.datasets.scenes import Scenes
from mgn.reasoners.deal.words import split_words
from mgn.synthesis.dataset import make_questions
from mgn.synthesis.refilling import Refiller
from mgn.synthesis.subgraphs import random_subgraph
from mgn.training.deal.examples import TrainingExample
from mgn.training.deal.fresh import as_taught, distinct_wordings
from mgn.training.deal.presets import Recipe
from programs.errors import InputError
from programs.operations import BOOLEAN
from programs.world import World

_LARGEST = 32  # objects. Attention's cost grows with their square.
_REPEATS = 4  # of each question that came with its answer, since there are few
_PART_SIZES = (3, 8)
_BINARY = 0.4  # the share of questions whose answer is yes or no
_FLATTENING = 0.3  # 1 would ask all forms of program equally often, however rare some are


def with_refilled(
    examples: list[TrainingExample],
    more_wordings: Sequence[Question],
    held: Sequence[TrainingExample],
    given: Scenes,
    read_scene: Callable[[Scene], Regions],
    recipe: Recipe,
    world: World,
    seed: int,
) -> list[TrainingExample]:
    """``examples``, and at most ``recipe.fresh_questions`` more, since some wordings fit few graphs. None
    is about a graph of the ``held`` examples."""
    rng = random.Random(seed)
    held_images = {example.question.image_filename or example.question.image_index for example in held}
    scenes = [one for one in given.values() if (one.image_filename or one.image_index) not in held_images]
    if not scenes:
        raise InputError(
            "every graph has a validation question; keep some for training, or set fresh_scenes=0"
        )
    made = make_questions(rng.choices(scenes, k=recipe.made_questions), 1, world, seed)
    wordings = distinct_wordings([*(example.question for example in examples), *more_wordings]) + made
    parts = [
        random_subgraph(rng.choice(scenes), rng.randint(*_PART_SIZES), rng)
        for _ in range(recipe.fresh_scenes)
    ]
    graphs = [scene for scene in scenes if len(scene.objects) <= _LARGEST] + parts
    refiller = Refiller([with_implied_labels(graph, world) for graph in graphs], world, rng)
    regions = list(map(read_scene, graphs))
    examples = examples * _REPEATS
    for wording, share in zip(wordings, _shares(wordings), strict=True):
        times = int(share * recipe.fresh_questions + rng.random())
        for question, row in refiller.ask(wording, times, recipe.ill_posed):
            examples.append(
                TrainingExample(as_taught(question), regions[row], len(split_words(question.question)))
            )
    return examples


def _shares(wordings: Sequence[Question]) -> list[float]:
    """Of the fresh questions, for each wording."""
    programs = [wording.program for wording in wordings if wording.program]
    forms = [tuple(step.name for step in program.steps) for program in programs]
    counts = Counter(forms)
    weights = [
        (one.steps[-1].output == BOOLEAN, counts[form] ** -_FLATTENING)
        for one, form in zip(programs, forms, strict=True)
    ]
    totals = {
        kind: sum(weight for is_binary, weight in weights if is_binary == kind) for kind in (False, True)
    }
    return [
        weight / totals[is_binary] * (_BINARY if is_binary else 1 - _BINARY) for is_binary, weight in weights
    ]
