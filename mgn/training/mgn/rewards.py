"""Rewards for programs: whether a program gives a text's answer on each of the text's scenes."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import torch

from mgn.reasoners.mgn.hypothesis import Hypothesis
from mgn.reasoners.mgn.network import MGNNetwork
from mgn.reasoners.mgn.scenes import PreparedScene
from mgn.reasoners.mgn.search import hypothesis_of, run_hypotheses, settle
from mgn.training.mgn.examples import TrainingExample, TrainingSet
from parsers.text.linker import text_graph
from programs.phrase import Phrases
from programs.sketch import Sketch

_MOST_SCENES = 4  # for one text; with more, a single wrong answer would rule out the right program for many


@dataclass(frozen=True, eq=False)
class AnsweredText:
    """A text with its answers on several scenes. A program that is right on one by luck fails on another."""

    text: str
    phrases: Phrases
    scenes: list[PreparedScene]
    answers: list[str | None]


def answered_texts(dataset: TrainingSet, network: MGNNetwork) -> list[AnsweredText]:
    """Group the examples that have answers by their text."""
    by_text: dict[tuple[str, Phrases], dict[int, TrainingExample]] = defaultdict(dict)
    for example in dataset.with_answers:
        by_text[example.text, example.phrases][id(example.scene)] = example
    groups = []
    for (text, phrases), by_scene in by_text.items():
        examples = list(by_scene.values())
        for start in range(0, len(examples), _MOST_SCENES):
            some = examples[start : start + _MOST_SCENES]
            scenes = dataset.batch(some, network)[1]
            groups.append(AnsweredText(text, phrases, scenes, [example.answer for example in some]))
    return groups


def gives_answers(
    network: MGNNetwork, hypotheses: Sequence[Hypothesis], texts: Sequence[AnsweredText], place: int
) -> list[bool]:
    """Return whether each hypothesis answers right on its text's scene ``place``, checked as in inference."""
    scenes, answers = [one.scenes[place] for one in texts], [one.answers[place] for one in texts]
    ran = run_hypotheses(network, hypotheses, scenes)
    rows = [row for row, one in enumerate(ran) if one.answer == answers[row]]
    graphs = [text_graph(texts[row].phrases, texts[row].text) for row in rows]
    settled = settle(network, [ran[row] for row in rows], graphs, [scenes[row] for row in rows])
    right = {row for row, one in zip(rows, settled, strict=True) if one.answer == answers[row]}
    return [row in right for row in range(len(ran))]


@torch.no_grad()
def are_right(network: MGNNetwork, candidates: Sequence[tuple[AnsweredText, Sketch]]) -> list[bool]:
    """Return whether each sketch gives all its text's answers. A sketch is not run again once it fails."""
    right = [True] * len(candidates)
    written: dict[tuple[int, int], Hypothesis] = {}  # for a candidate and a world
    for place in range(_MOST_SCENES):
        rows = [row for row, (text, _) in enumerate(candidates) if right[row] and place < len(text.scenes)]
        hypotheses = []
        for row in rows:
            text, sketch = candidates[row]
            if (key := (row, id(text.scenes[place].world))) not in written:
                written[key] = hypothesis_of(network, sketch, 1.0, text.phrases, text.scenes[place])
            hypotheses.append(written[key])
        outcomes = gives_answers(network, hypotheses, [candidates[row][0] for row in rows], place)
        for row, outcome in zip(rows, outcomes, strict=True):
            right[row] = outcome
    return right
