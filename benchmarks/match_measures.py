"""How well confidence and warnings tell right pairs from wrong ones."""

import numpy as np

from mgn.matching.alignment.confidence import SURE


def outcome(result, truth, skipped=()):
    """Of the pairs that are not ``skipped``: their confidence, and whether they are right. Then the share of
    the true pairs that were found, and whether there is a warning."""
    nodes = [node for node in result.assignment if node not in skipped]
    right = np.array([truth.get(node) == result.assignment[node] for node in nodes], bool)
    found = right.sum() / max(len(truth.keys() - set(skipped)), 1)
    return np.array([result.confidence[node] for node in nodes]), right, found, result.warning is not None


def calibration_error(chances, right):
    """The mean distance between confidence and the share that is right, in ten bins."""
    bins = np.minimum(chances * 10, 9).astype(int)
    return float(np.abs(np.bincount(bins, chances - right)).sum() / max(len(right), 1))


def calibration(outcomes):
    """A match is bad or good by the lesser of its precision and its recall."""
    chances, right = (np.concatenate([one[part] for one in outcomes]) for part in (0, 1))
    shares = np.array([min(one[1].sum() / max(len(one[1]), 1), one[2]) for one in outcomes])
    warned = np.array([one[3] for one in outcomes])
    sure = [one[1][one[0] >= SURE] for one in outcomes]
    return {
        "matches": len(outcomes),
        "calibration error": round(calibration_error(chances, right), 4),
        "mean error of one match": round(np.mean([calibration_error(*one[:2]) for one in outcomes]), 4),
        "sure and right": round(float(right[chances >= SURE].sum() / max((chances >= SURE).sum(), 1)), 4),
        "right and sure": round(float((chances[right] >= SURE).sum() / max(right.sum(), 1)), 4),
        "matches whose sure pairs are under 90% right": sum(
            bool(own.sum() < SURE * len(own)) for own in sure
        ),
        "bad": int(np.sum(shares < 0.25)),
        "bad without a warning": int(np.sum((shares < 0.25) & ~warned)),
        "good": int(np.sum(shares > 0.75)),
        "good with a warning": int(np.sum((shares > 0.75) & warned)),
    }
