"""The probability that a pair is right, which nodes to leave unmatched, and when to warn.

A small network reads `evidence.features`. ``benchmarks/match_confidence.py`` fits it on generated graphs.
"""

import json
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.special import expit

WEIGHTS = Path(__file__).with_name("confidence.json")
SURE = 0.9
_UNRELATED = 0.1  # of the pairs are expected to be right
_TRUSTED = 0.5
_SURELY_PARTNERED = 0.75
_LOSS = 0.008  # of the true pairs may be expected among those that are left out


class Chances(NamedTuple):
    """For each source node [n], of a match with as many pairs as can be."""

    right: np.ndarray  # that it is on its true partner
    partnered: np.ndarray  # that the pair's node in the smaller graph has a true partner at all
    orbits: np.ndarray  # the number of equal choices that symmetry gives it


def predicted(features: np.ndarray, orbits: np.ndarray, layers: list[np.ndarray] | None = None) -> Chances:
    """``layers`` are matrices [inputs + 1, outputs] that end in the bias; by default, the shipped ones."""
    values = features
    for depth, layer in enumerate(layers or _shipped()):
        values = (np.tanh(values) if depth else values) @ layer[:-1] + layer[-1]
    partnered, right_if_partnered = expit(values.T)
    return Chances(partnered * right_if_partnered / orbits, partnered, orbits)


@cache
def _shipped() -> list[np.ndarray]:
    return [np.array(layer) for layer in json.loads(WEIGHTS.read_text())["layers"]]


def judged(image: np.ndarray, chances: Chances, may_overlap: bool) -> tuple[np.ndarray, str | None]:
    """Which pairs of ``image`` to keep by default [n], and why the match is not to be trusted, or None."""
    matched = image >= 0
    if not matched.any():
        return matched, None
    kept = matched & ~_partnerless(chances, matched) if may_overlap else matched
    # It takes both that the pairs which are given are right, and that those which exist are found.
    nodes = max(kept.sum(), chances.partnered[matched].sum(), 1)
    share = chances.right[matched].sum() / nodes
    if share >= _TRUSTED:
        return kept, None
    expected = f"about {share:.0%} of the nodes are expected to be on their true partner"
    if (chances.right * chances.orbits)[matched].sum() / nodes >= _TRUSTED:
        return kept, f"the graphs fit equally well in many ways, so {expected}; seeds would settle it"
    if share < _UNRELATED:
        return matched, "this match is no better than one between unrelated graphs"
    return kept, f"this match is right only in parts: {expected}; go by each pair's confidence"


def _partnerless(chances: Chances, matched: np.ndarray) -> np.ndarray:
    """[n]: the pairs that are far less likely to be right than their node is to have no partner.

    They go from the clearest case down, and only for as long as hardly a right pair should be among them.
    Without a core of sure pairs, heavy noise looks like missing partners, so none goes.
    """
    right = chances.right[matched]
    if 3 * np.count_nonzero(right >= SURE) < right.sum():
        return np.zeros_like(matched)
    odds = chances.right / (1 - chances.partnered + 1e-9)
    doubtful = np.flatnonzero(matched & (odds < 0.5) & (chances.partnered < _SURELY_PARTNERED))
    doubtful = doubtful[np.argsort(odds[doubtful], kind="stable")]
    affordable = np.cumsum(chances.right[doubtful]) <= _LOSS * chances.partnered[matched].sum()
    return np.isin(np.arange(len(matched)), doubtful[affordable])
