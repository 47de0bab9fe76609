"""Conversions between assignments and sparse plans."""

import numpy as np
from scipy import sparse

from mgn.matching.alignment.problem import Side
from mgn.matching.attributed import equal_pairs
from programs.compiling import compiled


def marginals(images: np.ndarray, columns: int) -> sparse.coo_array:
    """Return the share of ``images`` [k, n] that contain each pair, as a plan [n, m]."""
    _, rows = np.nonzero(images >= 0)
    plan = sparse.csr_array(
        (np.ones(len(rows), np.float32), (rows, images[images >= 0])), (images.shape[1], columns)
    )
    return (plan / len(images)).astype(np.float32).tocoo()


def shared(image: np.ndarray, other: np.ndarray) -> float:
    """The share of the pairs of ``image`` that ``other`` has too."""
    return float((image == other)[image >= 0].sum() / max((image >= 0).sum(), 1))


def from_candidates(columns: np.ndarray, values: np.ndarray, count: int) -> sparse.coo_array:
    """Build a plan [n, count] from ``columns`` and ``values`` [n, k]. Columns of -1 are skipped."""
    real = columns >= 0
    return sparse.coo_array((values[real], (np.nonzero(real)[0], columns[real])), (len(columns), count))


def rounded(plan: sparse.coo_array, source: Side, target: Side) -> np.ndarray:
    """Round a plan greedily to an image [n], then add as many more pairs as the classes allow."""
    order = np.argsort(-plan.data, kind="stable")
    order = order[source.classes[plan.row[order]] == target.classes[plan.col[order]]]
    return completed(
        _greedy(plan.row[order].astype(np.int32), plan.col[order].astype(np.int32), *plan.shape),
        source,
        target,
    )


def completed(image: np.ndarray, source: Side, target: Side) -> np.ndarray:
    """Complete ``image`` by pairing the free nodes of each class in the order of their degrees."""
    rows, columns = np.flatnonzero(image < 0), np.setdiff1d(np.arange(target.size), image)
    rows = rows[np.argsort(-source.degrees[rows], kind="stable")]
    columns = columns[np.argsort(-target.degrees[columns], kind="stable")]
    ours, theirs = equal_pairs(source.classes[rows], target.classes[columns])
    image = image.astype(np.int32)
    image[rows[ours]] = columns[theirs]
    return image


@compiled()
def _greedy(rows: np.ndarray, columns: np.ndarray, n: int, m: int) -> np.ndarray:
    image, taken = np.full(n, -1, np.int32), np.zeros(m, np.bool_)
    for place, row in enumerate(rows):
        if image[row] < 0 and not taken[columns[place]]:
            image[row], taken[columns[place]] = columns[place], True
    return image
