"""The last stage: on held-out photographs, when a thing counts as absent, and how sure an answer is."""

from collections.abc import Iterable, Sequence

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from mgn.datasets.records import Question
from mgn.perception.example import Example
from mgn.perception.photographs.network import PhotoCalibration
from mgn.perception.photographs.roles import granted_names
from mgn.perception.photographs.scenes import DOUBTFUL_PRESENCE, PhotoScene, answer_features
from mgn.reasoners.mgn.confidence import matching_probability
from mgn.reasoners.mgn.reasoner import MGN

_LOST = 0.03  # the share of sound questions that may get no answer because a thing seems to be absent
_PULL = 2.0  # towards the soft executor's own probability


def calibrate(reasoner: MGN, held_out: Iterable[tuple[PhotoScene, Sequence[Question]]]) -> PhotoCalibration:
    """The scenes must come from a network whose own calibration is still the default."""
    presences, features, readings, right = [], [], [], []
    for scene, questions in held_out:
        predictions = reasoner.predict([Example(question.question, scene) for question in questions])
        for question, one in zip(questions, predictions, strict=True):
            if one.answer is None or one.program is None or one.execution is None:
                continue
            names = granted_names(one.program).values()
            presences.append(min((scene.presence(name, reasoner.world) for name in names), default=1.0))
            probability = matching_probability(one.execution)
            features.append(answer_features(one.program, probability))
            readings.append(
                (one.confidence or 0.0) / scene.assess(one.program, reasoner.world, probability)[0]
            )
            right.append(one.answer == question.answer)
    default = PhotoCalibration()
    if not right:
        return default
    least_presence = float(np.quantile(presences, _LOST, method="lower"))

    def loss(weights: np.ndarray) -> float:
        confidence = (np.array(readings) * expit(np.array(features) @ weights)).clip(1e-6, 1 - 1e-6)
        likelihood = np.log(np.where(right, confidence, 1 - confidence)).sum()
        return float(_PULL * ((weights - default.weights) ** 2).sum() / 2 - likelihood)

    weights = minimize(loss, default.weights).x.round(3).tolist()
    return PhotoCalibration(min(least_presence, DOUBTFUL_PRESENCE), tuple(weights))
