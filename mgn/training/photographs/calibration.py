"""The last stage, which fits the absence threshold and the answer confidence on held-out photographs."""

from collections.abc import Iterable

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from mgn.perception.photographs.candidates import presence_of
from mgn.perception.photographs.network import PhotoCalibration
from mgn.perception.photographs.scenes import DOUBTFUL_PRESENCE, answer_features, confidence_cap
from mgn.training.photographs.trust import AnswerLikelihood

_LOST = 0.025  # the share of valid questions that may get no answer because an object seems absent
_PULL = 2.0  # the L2 penalty towards the soft executor's own probability


def calibrate(folds: Iterable[AnswerLikelihood]) -> PhotoCalibration:
    """Fit the calibration on each fold's answers about the photographs that it was not trained on."""
    presences, features, right = [], [], []
    for fold in folds:
        for asked, run, _ in fold.cpu().eval().validation_runs():
            objects = len(run.scene.objects)
            each = {name: presence_of(fold.trust_label, own, objects) for name, own in asked.granted.items()}
            presences.append(min(each.values(), default=1.0))
            cap, _ = confidence_cap(run.program, each)
            if run.answer is not None and cap == 1:  # A capped confidence is set by rule, and is not fitted.
                features.append(answer_features(run.program, run.probability))
                right.append(run.answer == asked.answer)
    default = PhotoCalibration()
    if not right:
        return default
    least_presence = float(np.quantile(presences, _LOST, method="lower"))

    def loss(weights: np.ndarray) -> float:
        confidence = expit(np.array(features) @ weights).clip(1e-6, 1 - 1e-6)
        likelihood = np.log(np.where(right, confidence, 1 - confidence)).sum()
        return float(_PULL * ((weights - default.weights) ** 2).sum() / 2 - likelihood)

    weights = minimize(loss, default.weights).x.round(3).tolist()
    return PhotoCalibration(min(least_presence, DOUBTFUL_PRESENCE), tuple(weights))
