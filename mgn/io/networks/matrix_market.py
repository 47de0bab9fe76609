"""Reading Matrix Market files with SciPy, after repairing common deviations from the format."""

import io
import re

import networkx as nx
import numpy as np

from mgn.io.networks.limits import check_size
from programs.errors import InputError

_SIZES = re.compile(r"%\s*(\d+\s+\d+\s+(\d{1,18}))\s*")


def matrix_market_graph(content: str) -> nx.Graph:
    """Read a Matrix Market file. Nodes are numbered from 1, as in the file."""
    from scipy import sparse
    from scipy.io import mminfo, mmread

    content = _as_specified(content)
    try:
        rows, columns, entries, _, field, _ = mminfo(io.StringIO(content))
        check_size(rows, entries // 2)
        if rows != columns or field == "complex":
            raise InputError(
                f"an adjacency matrix is square and real, but this is {rows} × {columns}, {field}"
            )
        listed = sparse.coo_array(mmread(io.StringIO(content)))
    except (ValueError, OverflowError) as error:
        raise InputError(f"cannot be read as Matrix Market: {error}") from None
    # SciPy would add up an entry that comes twice, as all do in a symmetric file that has both triangles.
    cells = listed.row.astype(np.int64) * rows + listed.col
    _, first, again = np.unique(cells, return_index=True, return_inverse=True)
    if len(first) < len(cells) and (clashes := np.flatnonzero(listed.data != listed.data[first][again])).size:
        row, column = divmod(int(cells[clashes[0]]), rows)
        raise InputError(f"the entry {row + 1} {column + 1} comes twice, with different values")
    matrix = sparse.csr_array((listed.data[first], (listed.row[first], listed.col[first])), listed.shape)
    directed = bool((matrix != matrix.T).nnz)
    check_size(rows, (matrix if directed else sparse.triu(matrix)).count_nonzero())
    graph = nx.empty_graph(range(1, rows + 1), nx.DiGraph if directed else nx.Graph)
    tails, heads, weights = sparse.find(matrix)
    graph.add_weighted_edges_from(
        zip((tails + 1).tolist(), (heads + 1).tolist(), weights.tolist(), strict=True)
    )
    return graph


def _as_specified(content: str) -> str:
    """Repair a banner with one %, sizes given in a comment, and weights in a ``pattern`` file."""
    head = re.match(r"\s*%*(.*)\n((?:\s*%.*\n)*)\s*", content + "\n")
    assert head
    banner, comments = head[1].lower().replace("matrixmarket", "MatrixMarket"), head[2].splitlines()
    data = content[head.end() :].replace("\0", " ").rstrip()  # SciPy crashes on a line that trails off
    sizes = _SIZES.fullmatch(comments[-1]) if comments else None
    lines = data.count("\n")
    has_sizes = data.partition("\n")[0].split()[2:] == [str(lines)]
    if sizes and int(sizes[2]) == lines + 1 and not has_sizes:
        data = f"{sizes[1]}\n{data}"
    if re.match(r".*\n\s*\S+[ \t]+\S+[ \t]+\S", data):
        banner = banner.replace("pattern", "real")
    return f"%%{banner.replace('integer', 'real')}\n{data}\n"
