"""Data augmentation for DEAL on real scene graphs: questions are refilled with the graphs' words."""

import random
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress

import numpy as np

from executor.scene import Scene
from mgn.datasets.records import Question
from mgn.datasets.regions import Regions, with_implied_labels
from mgn.datasets.scenes import Scenes
from mgn.reasoners.deal.words import split_words
from mgn.synthesis.dataset import make_questions
from mgn.synthesis.refilling import TemplateFiller
from mgn.synthesis.subgraphs import random_subgraph
from mgn.training.deal.examples import DEALExample
from mgn.training.deal.fresh import as_taught, distinct_wordings
from mgn.training.deal.presets import DEALRecipe
from mgn.training.engine.provenance import Digests, content_digest, describe, refuse_tests
from programs.errors import InputError
from programs.operations import BOOLEAN
from programs.world import World

_LARGEST = 32  # objects in a graph; the cost of attention grows with the square of this
_REPEATS = 4  # copies of each question that came with its answer, since there are few
_PART_SIZES = (3, 8)
_BINARY = 0.4  # the share of questions whose answer is yes or no
_FLATTENING = 0.3  # 1 would make all program forms equally frequent


class GraphAugmentation:
    """Generates questions by putting the words of training graphs and subgraphs into real questions.

    ``answered`` holds the questions that have an answer and a graph. The ``others`` serve only as templates,
    if they have a program.
    """

    def __init__(self, questions: Sequence[Question], graphs: Scenes) -> None:
        refuse_tests(questions)
        self.graphs = graphs
        self.answered: list[Question] = []
        self.others: list[Question] = []
        for question in questions:
            is_answered = question.credits and self._graph_of(question)
            (self.answered if is_answered else self.others).append(question)

    def _graph_of(self, question: Question) -> Scene | None:
        with suppress(InputError):
            return self.graphs.for_question(question)
        return None

    def digests(self) -> Digests:
        """Return digests of the data that training reads besides the answered questions."""
        return Digests(describe(self.others), pictures=content_digest(self.graphs.values()))

    def extend(
        self,
        examples: list[DEALExample],
        held: Sequence[DEALExample],
        read_scene: Callable[[Scene], Regions],
        recipe: DEALRecipe,
        world: World,
        seed: int,
    ) -> list[DEALExample]:
        """Return ``examples`` with generated ones added, none of them about a graph of ``held``.

        At most ``recipe.fresh_questions`` are generated, since some templates fit few graphs.
        """
        rng = random.Random(seed)
        held_graphs = {id(self._graph_of(example.question)) for example in held}
        whole = [graph for graph in self.graphs.values() if id(graph) not in held_graphs]
        if not whole:
            raise InputError("every graph has a validation question; hold out fewer, or set fresh_scenes=0")
        wordings = distinct_wordings([*(example.question for example in examples), *self.others])
        wordings += make_questions(rng.choices(whole, k=recipe.made_questions), 1, world, seed)
        graphs = [graph for graph in whole if len(graph.objects) <= _LARGEST]
        for _ in range(recipe.fresh_scenes):
            graphs.append(random_subgraph(rng.choice(whole), rng.randint(*_PART_SIZES), rng))
        refiller = TemplateFiller([with_implied_labels(graph, world) for graph in graphs], world, rng)
        regions = list(map(read_scene, graphs))
        extended = examples * _REPEATS
        for wording, share in zip(wordings, _shares(wordings), strict=True):
            times = int(share * recipe.fresh_questions + rng.random())
            for question, row in refiller.ask(wording, times, recipe.ill_posed):
                length = len(split_words(question.question))
                extended.append(DEALExample(as_taught(question), regions[row], length))
        return extended


def _shares(wordings: Sequence[Question]) -> list[float]:
    """Return each wording's share of the fresh questions."""
    programs = [wording.program for wording in wordings if wording.program]
    forms = [tuple(step.name for step in program.steps) for program in programs]
    counts = Counter(forms)
    weights = np.array([counts[form] ** -_FLATTENING for form in forms])
    is_binary = np.array([program.steps[-1].output == BOOLEAN for program in programs])
    for kind, share in ((is_binary, _BINARY), (~is_binary, 1 - _BINARY)):
        weights[kind] = share * weights[kind] / weights[kind].sum()
    return list(weights / weights.sum())
