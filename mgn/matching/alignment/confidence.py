"""The confidence model: the probability that a pair is right, which nodes stay unmatched, and warnings.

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
_UNRELATED = 0.1  # below this expected share of right pairs, the graphs seem unrelated
_TRUSTED = 0.5  # from this expected share of right pairs, the match is trusted
_LIKELY, _LIKELY_SHARE = 0.7, 0.25  # a trusted match has this confidence for this share of its nodes
_CLOSE_FIT = 0.8  # the score of two copies that have each lost a tenth of their edges
_SURELY_PARTNERED = 0.9
_DOUBTFUL = 0.2  # a threshold for P(the pair is right) / P(its node has no partner)
_LOSS = 0.0075  # the share of the true unseeded pairs that may be lost by leaving nodes unmatched


class Chances(NamedTuple):
    """The confidence model's outputs for each source node [n] of a match with as many pairs as possible."""

    right: np.ndarray  # the probability that the node is matched to its true partner
    partnered: np.ndarray  # the probability that the pair's node in the smaller graph has any true partner
    choices: np.ndarray  # the number of equivalent partners under exact or approximate symmetry


def predicted(features: np.ndarray, choices: np.ndarray, layers: list[np.ndarray] | None = None) -> Chances:
    """Run the confidence model on ``features`` [n, inputs].

    ``layers`` are matrices [inputs + 1, outputs] whose last row is the bias. The default is the shipped ones.
    """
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
    """Return which ``matched`` nodes [n] keep their partner by default, and a warning or None.

    Args:
        seeded: [n]. Seeds are right by definition, and say nothing of the other pairs.
        score: the match's substructure score.
    """
    found = matched & ~seeded
    kept = matched & ~_partnerless(chances, matched, found) if may_overlap else matched
    if not found.any():
        return kept, None
    right, partnered, choices = (part[found] for part in chances)
    # A good match needs both precision and recall, so the larger of the two counts divides.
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
    """Mark the ``found`` pairs [n] whose node more probably has no partner at all.

    Pairs are dropped from the least likely up, until the expected loss of right pairs reaches a limit.
    Without a core of confident pairs, heavy noise looks like missing partners, so none is dropped.
    """
    right = chances.right[matched]
    if 5 * np.count_nonzero(right >= SURE) < right.sum():
        return np.zeros_like(matched)
    odds = chances.right / (1 - chances.partnered + 1e-9)
    doubtful = np.flatnonzero(found & (odds < _DOUBTFUL) & (chances.partnered < _SURELY_PARTNERED))
    doubtful = doubtful[np.argsort(chances.right[doubtful], kind="stable")]
    affordable = np.cumsum(chances.right[doubtful]) <= _LOSS * chances.partnered[found].sum()
    return np.isin(np.arange(len(matched)), doubtful[affordable])
