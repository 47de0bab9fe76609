"""The second stage: how far to trust each score, from answers alone, through Φ and the soft executor."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from executor.soft.executor import SoftResults
from executor.soft.scenes import SceneArrays, SceneBatch, padded
from mgn.datasets.records import Question
from mgn.perception.photographs.network import Cues, PhotoNetwork, Trust
from mgn.perception.photographs.prompting import possible_parts
from mgn.perception.photographs.scenes import PhotoScene
from mgn.reasoners.mgn.matcher import SoftMatcher, Target
from mgn.reasoners.mgn.question_graph import QuestionGraph
from mgn.reasoners.mgn.reasoner import MGN
from mgn.reasoners.mgn.search import generate
from mgn.training.engine.loop import Objective

_BATCH = 64
_FLOOR = 0.01  # bounds what a missed object, or a wrong answer in the data, can do
_WORD_PULL = 2e-3


class Asked(NamedTuple):
    """What the words mean does not depend on how likely the labels are, so the matcher scores them once."""

    query: QuestionGraph
    answer: str
    arrays: SceneArrays
    label_cues: Cues
    edge_cues: Cues
    label_scores: np.ndarray
    relation_scores: np.ndarray


@torch.no_grad()
def asked_of(reasoner: MGN, scene: PhotoScene, questions: Sequence[Question]) -> list[Asked]:
    """With the programs that the model itself writes, as those are what it will run."""
    network, matcher, world = reasoner.network, reasoner.network.matcher, reasoner.world
    assert scene.sighting is not None and matcher is not None
    prepared = [network.prepare(scene)] * len(questions)
    texts = [text.phrases for text in reasoner.parse([one.question for one in questions], prepared)]
    written = generate(network, network(texts, prepared), texts, prepared, 1)
    answered = [
        (best.program, question.answer, question.question)
        for (best,), question in zip(written, questions, strict=True)
        if best.program and question.answer
    ]
    if not answered:
        return []
    for program, _, text in answered:
        scene.asked(text).expect(program, world)
    parts = [possible_parts(scene.sighting, program, world, text) for program, _, text in answered]
    queries = [QuestionGraph(program) for program, _, _ in answered]
    targets = [
        Target(SceneArrays(scene.having(own, [0.5] * len(own.labels), [0.5] * len(own.edges))), own.arguments)
        for own in parts
    ]
    matching = matcher(queries, targets)
    # It has the same objects, is shared, and does not keep the picture in memory.
    plain, asked = replace(scene, sighting=None), []
    for row, (query, (_, answer, _), own, target) in enumerate(
        zip(queries, answered, parts, targets, strict=True)
    ):
        arrays, said = target.arrays, query.arguments
        labels = matching.label_scores[row, : len(said.labels), : len(arrays.labels)]
        relations = matching.relation_scores[row, : len(said.relations), : len(arrays.relations)]
        arrays.scene = plain
        scores = labels.cpu().numpy().copy(), relations.cpu().numpy().copy()
        asked.append(Asked(query, answer, arrays, own.label_cues, own.edge_cues, *scores))
    return asked


class Trusting(Objective):
    def __init__(
        self, network: PhotoNetwork, matcher: SoftMatcher, asked: Sequence[Asked], validation: Sequence[Asked]
    ) -> None:
        super().__init__()
        self.trust_label, self.trust_edge = network.trust_label, network.trust_edge
        self.matcher = matcher.requires_grad_(False)
        self.asked, self.validation, self.size = asked, validation, len(asked)

    def _run(self, asked: Sequence[Asked]) -> SoftResults:
        device = self.matcher.bias.device
        scenes = SceneBatch([one.arrays for one in asked], device)
        scenes.probabilities = _chances(self.trust_label, [one.label_cues for one in asked], device)
        scenes.edge_probabilities = _chances(self.trust_edge, [one.edge_cues for one in asked], device)
        scores = (
            padded([one.label_scores for one in asked], device),
            padded([one.relation_scores for one in asked], device),
        )
        queries = [one.query for one in asked]
        *_, evidence = self.matcher.ground(queries, scenes, *scores)
        programs, arguments = [query.program for query in queries], [query.arguments for query in queries]
        return SoftResults(programs, arguments, scenes, evidence, self.matcher.settings.least_support)

    def forward(self, indices: np.ndarray) -> Mapping[str, Tensor]:
        asked = [self.asked[index] for index in indices]
        likelihood = self._run(asked).likelihood([one.answer for one in asked])
        answers = -(likelihood + _FLOOR).log().mean()
        pull = sum(trust.by_word.weight.square().sum() for trust in (self.trust_label, self.trust_edge))
        return {"answers": answers, "loss": answers + _WORD_PULL * pull}

    def validate(self) -> Mapping[str, float]:
        right, logs = 0, 0.0
        for start in range(0, len(self.validation), _BATCH):
            asked = self.validation[start : start + _BATCH]
            results, answers = self._run(asked), [one.answer for one in asked]
            right += sum(
                run.answer == answer for run, answer in zip(results.executions, answers, strict=True)
            )
            logs += float((results.likelihood(answers) + _FLOOR).log().sum())
        return {"score": logs / len(self.validation), "accuracy": right / len(self.validation)}


def _chances(trust: Trust, cues: Sequence[Cues], device: torch.device) -> Tensor:
    """[batch, the most items], padded with zeros."""
    chances = trust(Cues._make(torch.cat(parts).to(device) for parts in zip(*cues, strict=True))).sigmoid()
    rows = nn.utils.rnn.pad_sequence(list(chances.split([len(own.roles) for own in cues])), batch_first=True)
    return nn.functional.pad(rows, (0, int(rows.shape[1] == 0)))
