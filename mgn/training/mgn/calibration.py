"""The last stage of MGN's training, which fits the model of its confidence in an answer."""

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

_MOST_SENTENCES = 120_000  # how many sentences the word statistics are taken from
_CLEAR = 0.9  # below this matching probability, a wrong answer may come from the scene and not the parse
_PULL = 0.5  # the L2 penalty towards the prior, which rare features need with so few questions


def with_followers(calibration: Calibration, network: MGNNetwork, dataset: TrainingSet) -> Calibration:
    found = defaultdict(set, {word: set(own.split()) for word, own in calibration.followers.items()})
    for phrases in {id(one.phrases): one.phrases for one in dataset.examples if one.phrases}.values():
        for first, second in adjacent_pairs(wording_of(phrases, network.inputs)):
            found[first].add(second)
    return replace(calibration, followers={word: " ".join(sorted(found[word])) for word in sorted(found)})


def calibrate(network: MGNNetwork, dataset: TrainingSet, validation: TrainingSet) -> Calibration:
    """Collect word statistics from the training set, and fit confidence weights on the validation set."""
    sentences = _sentences(network, dataset.with_programs)
    statistics = Calibration(wording.functions_of_words(sentences), wording.cues_of_operations(sentences))
    calibration = with_followers(statistics, network, dataset)
    return replace(calibration, weights=_fitted_weights(network, calibration, validation))


def _sentences(network: MGNNetwork, examples: Sequence[TrainingExample]) -> list[wording.TrainingSentence]:
    sentences = set()
    for example in random.Random(0).sample(examples, min(len(examples), _MOST_SENTENCES)):
        with suppress(ProgramError):
            program, _ = program_of(example.sketch or (), example.phrases, network.world)
            exact = example.exact and program.steps[-1].operation != "unsayable"
            words = tuple(wording_of(example.phrases, network.inputs))
            sentences.add(wording.TrainingSentence(words, frozenset(traits_of(program)), exact))
    return list(sentences)


@torch.no_grad()
def _fitted_weights(
    network: MGNNetwork, calibration: Calibration, validation: TrainingSet
) -> dict[str, float]:
    """Fit a logistic regression from the features of each answer to whether it is right."""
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

    # Every weight but the bias is at most 0, since no feature makes an answer likelier.
    bounds = [(None, None)] + [(None, 0)] * len(ConfidenceFeatures._fields)
    weights = minimize(loss, prior, bounds=bounds).x
    # Easy questions raise the bias. If none has an unread word, that must not make such words seem safer.
    unread = list(PRIOR).index("unread")
    if not signed[:, unread].any():
        weights[unread] -= max(weights[0] - prior[0], 0)
    return dict(zip(PRIOR, weights.round(3).tolist(), strict=True))
