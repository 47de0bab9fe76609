"""The last stage: what the confidence in an answer is computed from."""

import random
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np
import torch
from scipy.optimize import minimize
from scipy.special import log_expit

from mgn.reasoners.mgn.confidence import (
    PRIOR,
    ConfidenceFeatures,
    ConfidenceModel,
    adjacent_pairs,
    matching_probability,
    traits_of,
    wording_of,
)
from mgn.reasoners.mgn.network import MGNNetwork
from mgn.reasoners.mgn.search import search
from mgn.reasoners.mgn.settings import Calibration
from mgn.training.mgn import wording
from mgn.training.mgn.examples import VALIDATION_SIZE, TrainingExample, TrainingSet
from parsers.text.linker import text_graph
from programs.errors import ProgramError
from programs.sketch import program_of

_MOST_SENTENCES = 120_000  # from which the statistics of single words are taken
_CLEAR = 0.9  # an answer that is less likely on its scene may be wrong though the question was well read
_PULL = 0.5  # towards the prior: among a few hundred questions, a rare feature needs a start


def with_followers(calibration: Calibration, network: MGNNetwork, dataset: TrainingSet) -> Calibration:
    found = defaultdict(set, {word: set(own.split()) for word, own in calibration.followers.items()})
    for phrases in {id(one.phrases): one.phrases for one in dataset.examples if one.phrases}.values():
        for first, second in adjacent_pairs(wording_of(phrases, network.inputs)):
            found[first].add(second)
    return replace(calibration, followers={word: " ".join(sorted(found[word])) for word in sorted(found)})


def calibrate(network: MGNNetwork, dataset: TrainingSet, validation: TrainingSet) -> Calibration:
    """The statistics of the training sentences, and the weights that fit the validation answers."""
    sentences = _sentences(network, dataset.with_programs)
    statistics = Calibration(wording.functions_of_words(sentences), wording.cues_of_operations(sentences))
    calibration = with_followers(statistics, network, dataset)
    return replace(calibration, weights=_fitted_weights(network, calibration, validation))


def _sentences(network: MGNNetwork, examples: Sequence[TrainingExample]) -> list[wording.Wording]:
    sentences = set()
    for example in random.Random(0).sample(examples, min(len(examples), _MOST_SENTENCES)):
        with suppress(ProgramError):
            program, _ = program_of(example.sketch or (), example.phrases, network.world)
            exact = example.exact and program.steps[-1].operation != "unsayable"
            words = tuple(wording_of(example.phrases, network.inputs))
            sentences.add(wording.Wording(words, frozenset(traits_of(program)), exact))
    return list(sentences)


@torch.no_grad()
def _fitted_weights(
    network: MGNNetwork, calibration: Calibration, validation: TrainingSet
) -> dict[str, float]:
    """Logistic regression from the features of each answer to whether it is right."""
    examples = validation.with_answers[:VALIDATION_SIZE]
    model, rows, signs = ConfidenceModel(calibration, network.inputs), [], []
    found = search(network, *validation.batch(examples, network), network.settings.beam) if examples else []
    for example, best in zip(examples, found, strict=True):
        if best.execution and best.answer is not None and matching_probability(best.execution) > _CLEAR:
            words = (phrase.words[0] for phrase in example.phrases if phrase.kind == "word")
            unknown = tuple(word for word in words if word not in network.inputs.rows)
            text = replace(text_graph(example.phrases), unknown_words=unknown)
            rows.append([1.0, *model.features(text, best, best.execution)])
            signs.append(1 if best.answer == example.answer else -1)
    prior = np.array(list(PRIOR.values()))
    signed = np.reshape(rows, (-1, len(prior))) * np.array(signs)[:, None]

    def loss(weights: np.ndarray) -> float:
        return float(_PULL * ((weights - prior) ** 2).sum() / 2 - log_expit(signed @ weights).sum())

    bounds = [(None, None)] + [(None, 0)] * len(ConfidenceFeatures._fields)  # none makes an answer likelier
    weights = minimize(loss, prior, bounds=bounds).x
    # Easy questions raise the bias, but are no evidence about a misreading if they show none.
    unread = list(PRIOR).index("unread")
    if not signed[:, unread].any():
        weights[unread] -= max(weights[0] - prior[0], 0)
    return dict(zip(PRIOR, weights.round(3).tolist(), strict=True))
