r"""Estimating from a match how informative a prior is about the true partners.

With similarities :math:`s_{ij}` that are divided by the best in their row, a prior of strength :math:`\beta`
makes the partner :math:`j` likelier than chance by

.. math:: \frac{e^{\beta s_{ij}}}{\text{mean}_k \, e^{\beta s_{ik}}}

A prior that is only noise has the strength 0.
"""

import numpy as np

from mgn.matching.alignment.likelihood import similarities
from mgn.matching.alignment.numerics import sigmoid
from mgn.matching.alignment.problem import Problem
from mgn.matching.alignment.sampling import owners_of

_STRENGTHS = np.geomspace(0.25, 32, 15)  # these are equally likely a priori


class PriorStrength:
    """Scores each of several strengths of a problem's prior against a match."""

    def __init__(self, problem: Problem) -> None:
        prior, n, m = problem.prior, problem.source.size, problem.target.size
        rows, best = prior.rows, np.zeros(n, np.float32)
        np.maximum.at(best, rows, prior.values)
        self.prior = prior._replace(values=prior.values / best[rows].clip(min=1e-30))
        sums = [np.bincount(rows, np.expm1(strength * self.prior.values), n) for strength in _STRENGTHS]
        self.log_means = np.log1p(np.array(sums) / m)  # [strengths, n]

    def estimate(self, image: np.ndarray) -> float:
        """The likeliest strength, if ``image`` [n] is true."""
        return float(_STRENGTHS[self._log_ratios(image).argmax()])

    def chance_of_signal(self, image: np.ndarray, log_choices: float) -> float:
        """The probability that the prior is more than noise.

        Even noise fits the best of many matches. ``log_choices`` is the log of how many there were.
        """
        log_mean = np.logaddexp.reduce(self._log_ratios(image)) - np.log(len(_STRENGTHS))
        return float(sigmoid(log_mean - log_choices))

    def shares(self, image: np.ndarray, ours: np.ndarray, theirs: np.ndarray) -> np.ndarray:
        """Return each pair's probability [n], by the prior alone, among its symmetric alternatives.

        ``ours`` [n] and ``theirs`` [m] give equivalent nodes the same number.
        """
        strength, rows, columns = self.estimate(image), self.prior.rows, self.prior.columns
        lifts = np.expm1(strength * self.prior.values.astype(float))
        owners = owners_of(image, len(theirs))[columns]
        in_row = theirs[columns] == theirs[image[rows]]
        in_column = (owners >= 0) & (ours[rows] == ours[owners])
        totals = np.maximum(
            np.bincount(theirs)[theirs[image]] + np.bincount(rows[in_row], lifts[in_row], len(image)),
            np.bincount(ours)[ours] + np.bincount(owners[in_column], lifts[in_column], len(image)),
        )
        return np.exp(strength * similarities(self.prior, image[:, None])[:, 0]) / totals

    def _log_ratios(self, image: np.ndarray) -> np.ndarray:
        """Return the log-likelihood ratio of each strength against pure noise, [strengths]."""
        return _STRENGTHS * similarities(self.prior, image[:, None]).sum() - self.log_means @ (image >= 0)
