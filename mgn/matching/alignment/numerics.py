"""Small numerical helpers. Importing their SciPy counterparts takes longer than matching small graphs."""

import numpy as np

_POWER_ITERATIONS = 2


def sigmoid(values: np.ndarray) -> np.ndarray:
    return np.exp(-np.logaddexp(0, -values))


def squared_distances(ours: np.ndarray, theirs: np.ndarray) -> np.ndarray:
    """[n, m]: the squared Euclidean distances between the rows of [n, width] and [m, width]."""
    squares = -2 * ours @ theirs.T
    squares += np.square(ours).sum(1)[:, None]
    squares += np.square(theirs).sum(1)
    return squares.clip(min=0, out=squares)


def principal_axes(points: np.ndarray, width: int) -> np.ndarray:
    """Project centred ``points`` on at most ``width`` leading axes, which a randomised SVD finds."""
    if points.shape[1] <= width:
        return points
    probes = np.random.default_rng(0).standard_normal((points.shape[1], min(width, len(points))))
    basis = np.linalg.qr(points @ probes.astype(points.dtype)).Q
    for _ in range(_POWER_ITERATIONS):
        basis = np.linalg.qr(points @ np.linalg.qr(points.T @ basis).Q).Q
    return points @ np.linalg.svd(basis.T @ points, full_matrices=False).Vh.T
