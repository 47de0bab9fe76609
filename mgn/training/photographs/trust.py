"""The second stage, which learns a weight for each feature from answers, through Φ and the soft executor."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from statistics import fmean
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from executor.soft.executor import SoftExecution, SoftResults
from executor.soft.scenes import SceneArrays, SceneBatch, padded
from mgn.datasets.records import Question
from mgn.perception.photographs.candidates import candidates_of, presence_features
from mgn.perception.photographs.network import CalibratorEnsemble, CandidateFeatures, PhotoNetwork
from mgn.perception.photographs.roles import granted_names
from mgn.perception.photographs.scenes import PhotoScene
from mgn.reasoners.mgn.matcher import SoftMatcher, Target
from mgn.reasoners.mgn.question_graph import QuestionGraph
from mgn.reasoners.mgn.reasoner import MGN
from mgn.reasoners.mgn.search import generate
from mgn.training.engine.loop import Objective

_BATCH = 64
_FLOOR = 0.01  # bounds what a missed object, or a wrong answer in the data, can do
_WORD_PULL = 2e-3


class PhotoQuestion(NamedTuple):
    """A question about a photograph, with its features and the matcher's word scores precomputed.

    The word scores do not depend on the probabilities of the labels, so they are computed only once.
    """

    query: QuestionGraph
    answer: str
    arrays: SceneArrays
    label_features: CandidateFeatures
    edge_features: CandidateFeatures
    label_scores: np.ndarray
    relation_scores: np.ndarray
    granted: dict[str, CandidateFeatures]  # the `presence_features` of each name that it presupposes


@torch.no_grad()
def asked_of(reasoner: MGN, scene: PhotoScene, questions: Sequence[Question]) -> list[PhotoQuestion]:
    """Prepare questions with the programs that the model itself writes, since it will run those."""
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
    parts = [candidates_of(scene.sighting, program, world, text) for program, _, text in answered]
    queries = [QuestionGraph(program) for program, _, _ in answered]
    targets = [
        Target(SceneArrays(scene.having(own, [0.5] * len(own.labels), [0.5] * len(own.edges))), own.arguments)
        for own in parts
    ]
    matching = matcher(queries, targets)
    names = {name for query in queries for name in granted_names(query.program).values()}
    presences = {name: presence_features(scene.sighting, name, world) for name in sorted(names)}
    # This copy has the same objects and is shared, but does not keep the picture in memory.
    plain, asked = replace(scene, sighting=None), []
    for row, (query, (_, answer, _), own, target) in enumerate(
        zip(queries, answered, parts, targets, strict=True)
    ):
        arrays, said = target.arrays, query.arguments
        labels = matching.label_scores[row, : len(said.labels), : len(arrays.labels)]
        relations = matching.relation_scores[row, : len(said.relations), : len(arrays.relations)]
        arrays.scene = plain
        scores = labels.cpu().numpy().copy(), relations.cpu().numpy().copy()
        granted = {name: presences[name] for name in granted_names(query.program).values()}
        asked.append(
            PhotoQuestion(query, answer, arrays, own.label_features, own.edge_features, *scores, granted)
        )
    return asked


class AnswerLikelihood(Objective):
    """The negative log-likelihood of the answers, which trains one member of each calibrator ensemble."""

    def __init__(
        self,
        network: PhotoNetwork,
        member: int,
        matcher: SoftMatcher,
        asked: Sequence[PhotoQuestion],
        validation: Sequence[PhotoQuestion],
    ) -> None:
        super().__init__()
        self.trust_label = CalibratorEnsemble([network.trust_label[member]])
        self.trust_edge = CalibratorEnsemble([network.trust_edge[member]])
        self.matcher = matcher.requires_grad_(False)
        self.asked, self.validation, self.size = asked, validation, len(asked)

    def _run(self, asked: Sequence[PhotoQuestion]) -> SoftResults:
        device = self.matcher.bias.device
        scenes = SceneBatch([one.arrays for one in asked], device)
        scenes.probabilities = _chances(self.trust_label, [one.label_features for one in asked], device)
        scenes.edge_probabilities = _chances(self.trust_edge, [one.edge_features for one in asked], device)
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
        pull = sum(trust.by_word.weight.square().sum() for trust in (*self.trust_label, *self.trust_edge))
        return {"answers": answers, "loss": answers + _WORD_PULL * pull}

    def validation_runs(self) -> Iterator[tuple[PhotoQuestion, SoftExecution, float]]:
        """Yield each validation question, its execution, and the probability of its gold answer."""
        for start in range(0, len(self.validation), _BATCH):
            asked = self.validation[start : start + _BATCH]
            with torch.no_grad():
                results = self._run(asked)
                likelihoods = results.likelihood([one.answer for one in asked]).tolist()
            yield from zip(asked, results.executions, likelihoods, strict=True)

    def validate(self) -> Mapping[str, float]:
        runs = list(self.validation_runs())
        return {
            "score": fmean(math.log(likelihood + _FLOOR) for _, _, likelihood in runs),
            "accuracy": fmean(run.answer == one.answer for one, run, _ in runs),
        }


def _chances(
    trust: CalibratorEnsemble, features: Sequence[CandidateFeatures], device: torch.device
) -> Tensor:
    """Return the candidates' probabilities, [batch, most candidates], padded with zeros."""
    chances = trust(
        CandidateFeatures._make(torch.cat(parts).to(device) for parts in zip(*features, strict=True))
    )
    rows = nn.utils.rnn.pad_sequence(
        list(chances.split([len(own.roles) for own in features])), batch_first=True
    )
    return nn.functional.pad(rows, (0, int(rows.shape[1] == 0)))
