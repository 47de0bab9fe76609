"""Priors: a user's similarities between the nodes of two graphs, scaled to the value of a kept edge."""

import warnings
from collections.abc import Hashable, Mapping, Sequence
from numbers import Real
from typing import Any, TypeAlias

import numpy as np
from scipy import sparse

from mgn.matching.attributed import Attributed
from mgn.matching.conversion import Matrix
from mgn.matching.torch_inputs import dense_array, is_tensor, sparse_array
from parsers.graphs.exchange import GraphError

PRIOR_WEIGHT = 1.0
_WIDTH = 256  # the best similarities of a node that are kept; the rest count as equally low

Similarities: TypeAlias = Mapping[tuple[Hashable, Hashable], float] | Matrix | Sequence[Sequence[float]]


def scaled_prior(
    prior: Similarities, weight: float, source: Attributed, target: Attributed
) -> sparse.csr_array | None:
    """Scale a prior to a non-negative matrix [n, m], or return None if it holds no information.

    A node's best similarity becomes ``weight`` on average.

    Adding a number to all similarities of a node favours none of its partners, so each row of a full matrix
    begins at 0. In a sparse one, the pairs that are left out are the least similar.
    """
    if not (isinstance(weight, Real) and 0 <= float(weight) <= 1000):
        raise GraphError(f"the prior's weight must be a number from 0 to 1000, but is {weight!r}")
    shape = source.nodes.count, target.nodes.count
    matrix: Any = _of_pairs(prior, source, target) if isinstance(prior, Mapping) else _of_matrix(prior, shape)
    if not np.isfinite(matrix.data if sparse.issparse(matrix) else matrix).all():
        raise GraphError("the prior holds NaN or infinity; leave out the pairs whose similarity is not known")
    if not (matrix.size and weight):
        return None
    if sparse.issparse(matrix) and matrix.nnz == shape[0] * shape[1]:
        matrix = matrix.toarray()
    if not sparse.issparse(matrix):
        matrix = sparse.vstack(
            [_best_of_rows(rows) for rows in np.array_split(matrix, 1 + len(matrix) // 500)]
        )
    elif matrix.data.min() < 0:
        matrix.data /= np.abs(matrix.data).max()
        matrix.data -= matrix.data.min() - 0.05 * (np.ptp(matrix.data) or 1)
    matrix = sparse.csr_array(matrix)
    matrix.eliminate_zeros()
    if not matrix.nnz:
        return None
    matrix.data /= matrix.data.max()
    best = matrix.max(axis=1).data
    return matrix * (weight / best[best > 0].mean())


def _best_of_rows(rows: np.ndarray) -> sparse.csr_array:
    rows = rows.astype(float) / 2  # so that no difference overflows
    place = max(rows.shape[1] - _WIDTH - 1, 0)
    return sparse.csr_array((rows - np.partition(rows, place, axis=1)[:, place, None]).clip(min=0))


def _of_pairs(prior: Mapping[Any, Any], source: Attributed, target: Attributed) -> sparse.coo_array:
    if not all(isinstance(pair, tuple) and len(pair) == 2 for pair in prior):
        raise GraphError("each key of the prior must be a pair: a source node, and a target node")
    try:
        values = np.array([float(value) for value in prior.values()])
    except (TypeError, ValueError, OverflowError):
        raise GraphError("each similarity in the prior must be one number") from None
    ours, theirs = ({name: place for place, name in enumerate(graph.names)} for graph in (source, target))
    places = np.array([(ours.get(a, -1), theirs.get(b, -1)) for a, b in prior], np.int64).reshape(-1, 2)
    known = (places >= 0).all(1)
    if not known.all():  # a search for similar genes covers more than a network does
        first = list(prior)[known.argmin()]
        if sum(b in ours and a in theirs for a, b in prior) > known.sum():
            raise GraphError(f"the prior's pairs, such as {first!r}, must name the source node first")
        if not known.any():
            raise GraphError(f"no pair of the prior names a node of each graph; the first is {first!r}")
        warnings.warn(
            f"{np.sum(~known):,} of the prior's {len(prior):,} pairs name a node that is not in its graph, "
            f"and are ignored; the first is {first!r}",
            stacklevel=2,
        )
    return sparse.coo_array((values[known], tuple(places[known].T)), (len(ours), len(theirs)))


def _of_matrix(prior: Any, shape: tuple[int, int]) -> np.ndarray | sparse.csr_array:
    if isinstance(prior, list | tuple):
        try:
            prior = np.array(prior)
        except ValueError:
            raise GraphError("the prior's rows must be of one length") from None
    if is_tensor(prior):
        is_dense = str(prior.layout) == "torch.strided" or prior.dim() != 2
        prior = dense_array(prior) if is_dense else sparse_array(prior)
    if not (isinstance(prior, np.ndarray) or sparse.issparse(prior)) or prior.dtype.kind not in "biuf":
        raise GraphError("a prior must be a dict from pairs of nodes to numbers, or a matrix of real numbers")
    if prior.shape != shape:
        raise GraphError(
            f"the graphs have {shape[0]:,} and {shape[1]:,} nodes, but the prior is {list(prior.shape)}"
        )
    return sparse.csr_array(prior, dtype=float, copy=True) if sparse.issparse(prior) else np.asarray(prior)
