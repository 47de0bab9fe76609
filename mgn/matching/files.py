"""Networks in the usual files: GraphML, GEXF, Matrix Market, edge lists, and our own JSON."""

import io
import zlib
from typing import TextIO
from xml.etree.ElementTree import ParseError

import networkx as nx
from scipy import sparse
from scipy.io import mminfo, mmread

from mgn.io.decoding import open_text
from mgn.io.encoding import format_suffix
from mgn.io.graphs import read_graph
from mgn.io.output import PathLike
from mgn.matching.conversion import check_size
from mgn.matching.edge_lists import edge_list, node_table
from programs.errors import InputError

_OTHER_FORMATS = (".adjlist", ".sif", ".gml", ".paj", ".dot", ".gv", ".xlsx")
_XML = {".graphml": nx.read_graphml, ".xml": nx.read_graphml, ".gexf": nx.read_gexf}


def read_network(path: PathLike, directed: bool = False) -> nx.Graph:
    """A graph for `match`, in the format that the name's ending says. Any other ending is an edge list.

    Args:
        directed: whether an edge list's edges are. The other formats say it themselves.
    """
    suffix = format_suffix(path)
    if suffix == ".json":
        return read_graph(path)
    if suffix in _OTHER_FORMATS:
        raise InputError(f"{path}: {suffix} files are not read; save the network as GraphML or an edge list")
    with open_text(path) as text:
        if suffix in _XML:
            return _from_xml(text, suffix)
        return _from_matrix(text) if suffix in (".mtx", ".mm") else edge_list(text.read(), directed)


def read_pairs(path: PathLike) -> list[tuple[str, str]]:
    """The nodes in each row of a table, which is read as an edge list is."""
    with open_text(path) as text:
        return [(cells[0], cells[1]) for _, cells in node_table(text.read())[1]]


def _from_xml(text: TextIO, suffix: str) -> nx.Graph:
    content = text.buffer.read()  # XML names its own encoding
    try:
        graph = _XML[suffix](io.BytesIO(content))
    except (
        ParseError,
        nx.NetworkXError,
        LookupError,
        ValueError,
        TypeError,
        AttributeError,
        zlib.error,
    ) as error:
        raise InputError(
            f"is not {'GEXF' if suffix == '.gexf' else 'GraphML'} that networkx reads: {error}"
        ) from None
    # Writers repeat a node's id as its label, and save its place in a drawing as x. Neither is to be matched.
    ids_only = all(held.get("label") in (name, None) for name, held in graph.nodes(data=True))
    for _, held in graph.nodes(data=True):
        for key in ("x", "label") if ids_only else ("x",):
            held.pop(key, None)
    return graph


def _from_matrix(text: TextIO) -> nx.Graph:
    """Nodes are numbered from 1, as in the file."""
    content = "%%" + text.read().lstrip().lstrip("%")  # some collections begin their files with one
    content = content.replace("\0", " ") + "\n"  # SciPy crashes on a line that trails off before its end
    try:
        rows, columns, entries, _, field, _ = mminfo(io.StringIO(content))
        check_size(rows, entries // 2)
        if rows != columns or field == "complex":
            raise InputError(
                f"an adjacency matrix is square and real, but this is {rows} × {columns}, {field}"
            )
        matrix = sparse.csr_array(mmread(io.StringIO(content)))
    except (ValueError, OverflowError) as error:
        raise InputError(f"cannot be read as Matrix Market: {error}") from None
    graph = nx.empty_graph(range(1, rows + 1), nx.DiGraph if (matrix != matrix.T).nnz else nx.Graph)
    tails, heads, weights = sparse.find(matrix)
    graph.add_weighted_edges_from(
        zip((tails + 1).tolist(), (heads + 1).tolist(), weights.tolist(), strict=True)
    )
    return graph
