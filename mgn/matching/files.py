"""Networks in the usual files: GraphML, GEXF, Matrix Market, edge lists, and our own JSON."""

import csv
import io
import zlib
from collections.abc import Iterator
from typing import Any, TextIO
from xml.etree.ElementTree import ParseError

import networkx as nx
from scipy import sparse
from scipy.io import mminfo, mmread

from mgn.io.decoding import field_name, open_text
from mgn.io.encoding import format_suffix
from mgn.io.graphs import read_graph
from mgn.io.output import PathLike
from mgn.matching.conversion import check_size
from programs.errors import InputError

_XML = {".graphml": nx.read_graphml, ".xml": nx.read_graphml, ".gexf": nx.read_gexf}
_TAILS = {"source", "src", "from", "head", "u", "node1", "node_1", "id1", "id_1", "from_node_id", "source_id"}
_HEADS = {"target", "dst", "to", "tail", "v", "node2", "node_2", "id2", "id_2", "to_node_id", "target_id"}

Row = tuple[int, list[str]]  # a line's number, and its cells


def read_network(path: PathLike, directed: bool = False) -> nx.Graph:
    """A graph for `match`, in the format that the name's ending says. Any other ending is an edge list.

    Args:
        directed: whether an edge list's edges are. The other formats say it themselves.
    """
    suffix = format_suffix(path)
    if suffix == ".json":
        return read_graph(path)
    with open_text(path) as text:
        if suffix in _XML:
            return _from_xml(text, suffix)
        return _from_matrix(text) if suffix in (".mtx", ".mm") else _from_edge_list(text, directed)


def read_pairs(path: PathLike) -> list[tuple[str, str]]:
    """The first two columns of a table, which is read as an edge list is."""
    with open_text(path) as text:
        return [(cells[0], cells[1]) for _, cells in _table(text.read())[1]]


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


def _from_edge_list(text: TextIO, directed: bool) -> nx.Graph:
    content, graph = text.read(), nx.DiGraph() if directed else nx.Graph()
    if content.lstrip().startswith(("<", "%%MatrixMarket", "{", "graph [", "*Vertices")):
        raise InputError(
            "is no edge list; other formats are known by the endings .graphml, .gexf, .mtx and .json"
        )
    if content.rstrip().endswith("}"):  # as networkx writes it: 0 1 {'weight': 2}
        try:
            return nx.parse_edgelist(content.splitlines(), create_using=graph)
        except TypeError as error:
            raise InputError(str(error)) from None
    header, rows = _table(content)
    if header is None:
        thirds = [cells[2] for _, cells in rows if cells[2:] and cells[2]]
        header = [
            "",
            "",
            "weight" if not thirds or any(_number(cell) is not None for cell in thirds) else "label",
        ]
    names = [name.lower() if name.lower() in ("weight", "label") else name for name in header[2:]]
    for line, (tail, head, *cells) in rows:
        held = dict(_attributes(names, cells))
        if isinstance(held.get("weight"), str):
            raise InputError(f"line {line}: the weight {held['weight']!r} is no number")
        earlier = graph.get_edge_data(tail, head, held)
        if any(earlier.get(key) != held.get(key) for key in ("weight", "label")):
            advice = "" if directed else "; if the edges have a direction, say so with --directed"
            raise InputError(
                f"line {line}: the edge {tail} {head} came before, with another weight or label{advice}"
            )
        graph.add_edges_from([(tail, head, held)])
    return graph


def _attributes(names: list[str], cells: list[str]) -> Iterator[tuple[str, Any]]:
    for name, cell in zip(names, cells, strict=False):
        if cell:
            yield name, cell if (number := _number(cell)) is None else number


def _number(cell: str) -> float | None:
    """With a decimal point or a decimal comma."""
    try:
        return float(cell.replace(",", "."))
    except ValueError:
        return None


def _table(content: str) -> tuple[list[str] | None, list[Row]]:
    """The header, if there is one, and the rows. Each has at least two cells."""
    lines = enumerate(io.StringIO(content, newline=None), 1)
    kept = [
        (number, line) for number, line in lines if line.strip(" \t\n,;") and line.lstrip()[0] not in "#%"
    ]
    if not kept:
        raise InputError("holds no pair of nodes")
    separator = _separator(kept[0][1])
    rows = []
    for number, line in kept:
        try:
            line = line.rstrip() if separator != " " else line.replace("\t", " ").strip()
            cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
        except csv.Error as error:
            raise InputError(f"line {number}: {error}") from None
        rows.append((number, [cell.strip() for cell in cells]))
        if len(cells) < 2 or not all(rows[-1][1][:2]):
            raise InputError(f"line {number}: expected two nodes, separated by {separator!r}")
    return (
        (rows[0][1], rows[1:]) if _is_header(rows[0][1], [cells for _, cells in rows[1:]]) else (None, rows)
    )


def _separator(line: str) -> str:
    """In "1 2 0,5" the comma is a decimal one."""
    if all(_number(word) is not None and word[-1].isdigit() for word in line.split()) and line.split()[1:]:
        return " "
    return next((mark for mark in "\t;,|" if mark in line.strip()), " ")


def _is_header(first: list[str], rest: list[list[str]]) -> bool:
    """Its names are no nodes, and are the usual ones or stand above numbers."""
    if any(name in cells[:2] for name in first[:2] for cells in rest):
        return False
    if field_name(first[0]) in _TAILS and field_name(first[1]) in _HEADS:
        return True
    columns = (
        [cells[place] for cells in rest if cells[place:]]
        for place, name in enumerate(first)
        if name and _number(name) is None
    )
    return any(column and None not in map(_number, column) for column in columns)
