"""Fitting the confidence to held-out questions that people typed."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import torch
from scipy.optimize import minimize
from scipy.special import log_expit

from executor.closing import closed_scene
from mgn.datasets.records import Question
from mgn.datasets.scenes import Scenes
from mgn.reasoners.mgn.everyday.calibration import Signs, signs_of
from mgn.reasoners.mgn.reasoner import MGN
from mgn.reasoners.mgn.search import interpret
from mgn.reasoners.mgn.settings import Wording

# With a few hundred questions, a rare sign needs a start: the weights are drawn towards these.
_PRIOR = {"bias": 4.0, **Signs(-2.0, -3.0, -1.0, -1.0, -1.0, -2.0)._asdict()}
_PULL = 0.5
_LEAST_CONFIDENCE = 0.9  # any higher, and long questions in CLEVR's own wording are warned of
_BATCH = 1024


@torch.no_grad()
def calibrated(model: MGN, questions: Sequence[Question], scenes: Scenes) -> Wording:
    """Logistic regression from the `Signs` of each answer to whether it is right."""
    wording, world = model.config.wording, model.world
    assert wording is not None
    rows, signs = [], []
    for start in range(0, len(questions), _BATCH):
        some = questions[start : start + _BATCH]
        pairs = [
            (model.text_parser.parse(one.question), closed_scene(scenes.for_question(one), world))
            for one in some
        ]
        readings = model.read(pairs, [None] * len(pairs), interpret)
        for question, (text, _), reading in zip(some, pairs, readings, strict=True):
            if reading.execution and reading.answer is not None:
                rows.append([1.0, *signs_of(text, reading, reading.execution, wording, world)])
                signs.append(1 if reading.answer == question.answer else -1)
    prior = np.array(list(_PRIOR.values()))
    signed = np.reshape(rows, (-1, len(prior))) * np.array(signs)[:, None]

    def loss(weights: np.ndarray) -> float:
        return float(_PULL * ((weights - prior) ** 2).sum() / 2 - log_expit(signed @ weights).sum())

    bounds = [(None, None)] + [(None, 0)] * len(Signs._fields)  # no sign makes an answer likelier
    weights = dict(zip(_PRIOR, minimize(loss, prior, bounds=bounds).x.round(3).tolist(), strict=True))
    return replace(wording, weights=weights, least_confidence=_LEAST_CONFIDENCE)
