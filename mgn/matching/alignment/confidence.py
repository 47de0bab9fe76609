"""The probability that a pair is right, which nodes to leave unmatched, and when to warn.

A small network reads `evidence.features`. ``benchmarks/match_confidence.py`` fits it on generated graphs.
"""

import json
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from mgn.matching.alignment.numerics import sigmoid

WEIGHTS = Path(__file__).with_name("confidence.json")
SURE = 0.9
_UNRELATED = 0.1  # of the pairs are expected to be right
_TRUSTED = 0.5  # likewise
_LIKELY, _LIKELY_SHARE = 0.7, 0.25  # a trusted match has such a confidence for such a share of its nodes
_CLOSE_FIT = 0.8  # the score of two copies that have each lost a tenth of their edges
_SURELY_PARTNERED = 0.9
_DOUBTFUL = 0.2  # the chance that a pair is right, over the chance that its node has no partner
_LOSS = 0.0075  # of the true pairs without a seed may be expected among those that are left out


class Chances(NamedTuple):
    """For each source node [n], of a match with as many pairs as can be."""

    right: np.ndarray  # that it is on its true partner
    partnered: np.ndarray  # that the pair's node in the smaller graph has a true partner at all
    choices: np.ndarray  # the number of equal partners that symmetry gives it, exact or under noise


def predicted(features: np.ndarray, choices: np.ndarray, layers: list[np.ndarray] | None = None) -> Chances:
    """``layers`` are matrices [inputs + 1, outputs] that end in the bias; by default, the shipped ones."""
    values = features
    for depth, layer in enumerate(layers or _shipped()):
        values = (np.tanh(values) if depth else values) @ layer[:-1] + layer[-1]
    partnered, right_if_partnered = sigmoid(values.T)
    return Chances(partnered * right_if_partnered / choices, partnered, choices)


@cache
def _shipped() -> list[np.ndarray]:
    return [np.array(layer) for layer in json.loads(WEIGHTS.read_text())["layers"]]


def judged(
    matched: np.ndarray, seeded: np.ndarray, chances: Chances, may_overlap: bool, score: float
) -> tuple[np.ndarray, str | None]:
    """Which ``matched`` nodes [n] keep their partner by default; and why not to trust the match, or None.

    Args:
        seeded: [n]. Seeds are right by definition, and say nothing of the other pairs.
        score: the match's substructure score.
    """
    found = matched & ~seeded
    kept = matched & ~_partnerless(chances, matched, found) if may_overlap else matched
    if not found.any():
        return kept, None
    right, partnered, choices = (part[found] for part in chances)
    # It takes both that the pairs which are given are right, and that those which exist are found.
    nodes = max(kept[found].sum(), partnered.sum(), 1)
    share = right.sum() / nodes
    # Pairs are right or wrong together: a path is wholly wrong half the time. So some must be likely too.
    likely = np.count_nonzero(right >= _LIKELY) / nodes
    if share >= _TRUSTED and likely >= _LIKELY_SHARE:
        return kept, None
    which = "nodes without a seed" if seeded.any() else "nodes"
    expected = f"about {share:.0%} of the {which} are expected to be on their true partner"
    symmetric = right @ choices >= max(_TRUSTED * nodes, 1.5 * right.sum())
    if likely < _LIKELY_SHARE and (symmetric or score >= _CLOSE_FIT):
        return kept, f"the graphs fit about equally well in many ways, so {expected}; seeds would settle it"
    if share < _UNRELATED:
        return matched, "this match is no better than one between unrelated graphs"
    return kept, f"this match is right only in parts: {expected}; go by each pair's confidence"


def _partnerless(chances: Chances, matched: np.ndarray, found: np.ndarray) -> np.ndarray:
    """[n]: the ``found`` pairs that are far less likely to be right than their node is to have no partner.

    They go from the least likely up, and only for as long as hardly a right pair should be among them.
    Without a core of sure pairs, heavy noise looks like missing partners, so none goes.
    """
    right = chances.right[matched]
    if 5 * np.count_nonzero(right >= SURE) < right.sum():
        return np.zeros_like(matched)
    odds = chances.right / (1 - chances.partnered + 1e-9)
    doubtful = np.flatnonzero(found & (odds < _DOUBTFUL) & (chances.partnered < _SURELY_PARTNERED))
    doubtful = doubtful[np.argsort(chances.right[doubtful], kind="stable")]
    affordable = np.cumsum(chances.right[doubtful]) <= _LOSS * chances.partnered[found].sum()
    return np.isin(np.arange(len(matched)), doubtful[affordable])
