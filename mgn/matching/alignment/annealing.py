"""The last stage: from a plan to an assignment, and to how sure each of its pairs is."""

import numpy as np
from scipy import sparse

from mgn.matching.alignment.plans import marginals, rounded
from mgn.matching.alignment.problem import Problem
from mgn.matching.alignment.sampling import log_likelihood, walk

STATES = 14  # of one chain, as it cools
WORK = 200_000  # tries for each node in a state, times the links of the source
MOVES = 12
RESTARTS = 24
SAMPLED_CHAINS = 8


class Annealer:
    """Temperatures are in units of what a kept edge gains. ``candidates`` [n, k] are tried most."""

    def __init__(self, problem: Problem, gains: np.ndarray, candidates: np.ndarray) -> None:
        self.source, self.target = problem.source, problem.target
        self.gains, self.candidates = gains, candidates
        self.unit = max(float(np.median(gains.max(1))) if gains.size else 0, 1)
        self.affordable = WORK / (len(self.source.ends) + 4 * self.source.size)
        self.moves = int(np.clip(self.affordable, 2, MOVES))

    def likelihood(self, image: np.ndarray) -> float:
        return log_likelihood(self.source, self.target, self.gains, image)

    def cooled(self, start: sparse.coo_array) -> np.ndarray:
        """The likeliest image that chains from ``start`` reach. Small graphs get many, ever hotter."""
        best = self._settled(rounded(start, self.source, self.target))
        heats = np.linspace(0.7, 2, int(np.clip(self.affordable / 40, 1, RESTARTS))).tolist()
        repeats = 0
        for seed, heat in enumerate(heats):
            image = self._settled(self._chain(best, heat, 0.2, seed)[-1])
            gain = self.likelihood(image) - self.likelihood(best)
            best = image if gain > 1e-3 else best
            repeats = repeats + 1 if abs(gain) <= 1e-3 else repeats * (gain < 0)
            if repeats == 3:
                break
            # A right part of the match spreads, so it goes on while that lasts.
            if gain > 0.04 * abs(self.likelihood(best)) and len(heats) < 2 * RESTARTS:
                heats.append(0.7)
        return best

    def sampled(self, image: np.ndarray, start: sparse.coo_array) -> tuple[np.ndarray, sparse.coo_array]:
        """The image of the commonest partners in chains from ``image``, and the share that have each pair."""
        chains = int(np.clip(4 * self.affordable, 2, SAMPLED_CHAINS))
        samples = np.vstack([self._chain(image, 0.55, 0.25, seed)[STATES // 4 :] for seed in range(chains)])
        votes = marginals(samples, self.target.size) + 0.1 * start
        consensus = self._settled(rounded(votes.tocoo(), self.source, self.target))
        # They are right more often than those of one image, unless they do not fit together.
        if self.likelihood(consensus) >= self.likelihood(image) - 5e-3 * abs(self.likelihood(image)):
            image = consensus
        return image, marginals(np.vstack([samples, image]), self.target.size)

    def _chain(self, image: np.ndarray, hot: float, cold: float, seed: int) -> np.ndarray:
        return self._walk(image, self.unit * np.geomspace(hot, cold, STATES), seed)

    def _settled(self, image: np.ndarray) -> np.ndarray:
        return self._walk(image, np.zeros(3), 0)[-1]

    def _walk(self, image: np.ndarray, temperatures: np.ndarray, seed: int) -> np.ndarray:
        sides = self.source, self.target
        return walk(*sides, self.gains, image.copy(), self.candidates, temperatures, self.moves, seed)
