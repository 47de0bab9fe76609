r"""The descent direction of a plan P. For adjacency matrices A and B it is the negative gradient of

.. math:: \tfrac12 \|AP - PB\|^2 - \tfrac{\lambda}{2} (\|AP\|^2 + \|PB\|^2)

which is convex at λ = 0, and at λ = 1 counts the kept edges. Edges of several kinds give several channels.
"""

import numpy as np
from scipy import sparse

from mgn.matching.alignment.problem import Problem, Side
from programs.compiling import compiled

_DAMPING = 0.25
_COMMON_KINDS = 256
_WORK = 6e8  # multiplications for one product, over all channels
_CHANNELS = 16
_DENSE = 0.15  # with this share of all possible edges, dense products are faster
_STRIP = 64

Rows = tuple[np.ndarray, np.ndarray, np.ndarray]  # a CSR matrix: starts, columns, values


def channels(problem: Problem) -> list[tuple[sparse.csr_array, sparse.csr_array]]:
    """Return pairs (A, B) such that the sum of A[i, k] B[j, l] approximates the likeness of two edges.

    They come from the likeness's leading eigenvectors. An edge is divided by a root of its nodes' degrees.
    """
    source, target = problem.source, problem.target
    if not (len(source.ends) and len(target.ends)):
        return []
    kinds = np.concatenate([source.kinds, target.kinds])
    shares = np.bincount(kinds, minlength=len(problem.likeness)) / len(kinds)
    common = np.argsort(-shares, kind="stable")[:_COMMON_KINDS]
    rows = problem.likeness[:, common] * np.sqrt(shares[common])
    values, vectors = np.linalg.eigh(np.sqrt(shares[common, None]) * rows[common])
    work = len(source.ends) * target.size + len(target.ends) * source.size + 20 * source.size * target.size
    kept = np.flatnonzero(values > 0.02 * values[-1])[-int(np.clip(_WORK / work, 2, _CHANNELS)) :]
    codes = rows @ vectors[:, kept] / np.sqrt(values[kept]) * problem.strengths[:, None]  # [kinds, channels]

    def matrix(side: Side, code: np.ndarray) -> sparse.csr_array:
        scale = (1.0 + side.degrees) ** -_DAMPING
        entries = code[side.kinds] * scale[side.owners] * scale[side.ends]
        real = np.abs(entries) > 1e-6
        places = side.owners[real], side.ends[real]
        return sparse.csr_array((entries[real].astype(np.float32), places), (side.size, side.size))

    return [(matrix(source, code), matrix(target, code)) for code in codes.T]


class Descent:
    """Computes the descent direction. It reuses its buffers, as allocation costs more than the arithmetic."""

    def __init__(self, problem: Problem) -> None:
        n, m = problem.source.size, problem.target.size
        self.result, self.scratch = np.empty((n, m), np.float32), np.empty((n, m), np.float32)
        self.dense: list[tuple[np.ndarray, np.ndarray]] = []
        self.sparse: list[list[Rows]] = []
        for a, b in channels(problem):
            if a.nnz / n + b.nnz / m > _DENSE * (n + m):
                self.dense.append((a.toarray(), b.toarray()))
            else:
                self.sparse.append([_rows(matrix) for matrix in (a, a.T, b, b.T)])

    def __call__(self, plan: np.ndarray, lean: float) -> np.ndarray:
        self.result.fill(0)
        for a, b in self.dense:
            ap, pb = a @ plan, plan @ b
            self.result += np.matmul(a.T, pb + (lean - 1) * ap, out=self.scratch)
            self.result += np.matmul(ap + (lean - 1) * pb, b.T, out=self.scratch)
        for rows in self.sparse:
            buffers = plan, self.scratch, self.result
            _add_descent(rows[0], rows[1], rows[2], rows[3], np.float32(lean - 1), *buffers)
        return self.result


def _rows(matrix: sparse.sparray) -> Rows:
    rows = sparse.csr_array(matrix)
    return rows.indptr.astype(np.int32), rows.indices.astype(np.int32), rows.data


@compiled(fastmath=True, nogil=True)
def _add_product(matrix: Rows, first: int, dense: np.ndarray, out: np.ndarray) -> None:
    """out += matrix[first : first + len(out)] @ dense"""
    starts, columns, values = matrix
    for row in range(len(out)):
        total, entry, end = out[row], starts[first + row], starts[first + row + 1]
        while entry + 4 <= end:  # adding four rows at once avoids most writes
            x0, x1 = dense[columns[entry]], dense[columns[entry + 1]]
            x2, x3 = dense[columns[entry + 2]], dense[columns[entry + 3]]
            w0, w1, w2, w3 = values[entry], values[entry + 1], values[entry + 2], values[entry + 3]
            for place in range(len(total)):
                total[place] += w0 * x0[place] + w1 * x1[place] + w2 * x2[place] + w3 * x3[place]
            entry += 4
        for rest in range(entry, end):
            x0, w0 = dense[columns[rest]], values[rest]
            for place in range(len(total)):
                total[place] += w0 * x0[place]


@compiled(fastmath=True, nogil=True)
def _add_descent(
    a: Rows, a_t: Rows, b: Rows, b_t: Rows, own: float, plan: np.ndarray, left: np.ndarray, out: np.ndarray
) -> None:
    """out += Aᵀ(PB + own · AP) + (AP + own · PB)Bᵀ. Products with B are taken on transposed strips."""
    n, m = plan.shape
    top = np.int64(0)  # numba would compile `_add_product` again for a literal
    strip, product = np.zeros((m, _STRIP), np.float32), np.empty((m, _STRIP), np.float32)
    for first in range(0, n, _STRIP):
        height = min(_STRIP, n - first)
        ap = left[first : first + height]
        ap[:] = 0
        _add_product(a, first, plan, ap)
        for j in range(m):
            for row in range(height):
                strip[j, row] = plan[first + row, j]
        product[:] = 0
        _add_product(b_t, top, strip, product)
        for j in range(m):
            for row in range(height):
                strip[j, row] = ap[row, j] + own * product[j, row]
                ap[row, j] = product[j, row] + own * ap[row, j]
        product[:] = 0
        _add_product(b, top, strip, product)
        for j in range(m):
            for row in range(height):
                out[first + row, j] += product[j, row]
    _add_product(a_t, top, left, out)
