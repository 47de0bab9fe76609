"""Tables with an edge in each row: edge lists, triples, and the files of SNAP and KONECT."""

import ast
import io
import math
import re
import warnings
from collections.abc import Container, Iterable, Iterator, Sequence
from functools import lru_cache, partial
from itertools import islice
from typing import Any, NamedTuple, TextIO
from unicodedata import normalize

import networkx as nx

from mgn.io.networks.attributes import add_usual_names
from mgn.io.networks.columns import Columns, columns_by_nodes, named_columns, unnamed_columns, without_remark
from mgn.io.networks.konect import SIDES, complete_nodes, konect_header
from mgn.io.networks.limits import MOST_NODES, check_listed_size, check_size
from mgn.io.networks.matrices import SAMPLE_ROWS, matrix_graph
from mgn.io.tables import Row, Table, check_decimal_signs, number
from programs.errors import InputError

_WHOLE = re.compile(r"-?\d+(\.0+)?")
_SNAP = re.compile(r"#\s*(directed|undirected)\b", re.IGNORECASE)
_WITH_DICT = re.compile(r"[^#%].*\{(\}|['\"].*\})\s*")  # as networkx writes it: 0 1 {'weight': 2}


class EdgeRow(NamedTuple):
    """One row of an edge list."""

    line: int
    source: str
    target: str
    cells: Sequence[str]  # the whole row, if it has more than the two nodes


def table_graph(text: TextIO, directed: bool | None) -> nx.Graph:
    """Read an edge list or an adjacency matrix. If ``directed`` is None, it is inferred from the file."""
    lines = sum(block.count("\n") for block in iter(partial(text.read, 2**20), ""))
    check_size(0, lines // 2)  # an undirected edge may be listed both ways
    text, dicts = _without_dicts(text)
    table, rows = first_rows(text)
    konect = konect_header(table.comments)
    snap = next(filter(None, map(_SNAP.match, table.comments)), None)
    columns = named_columns(table, rows)
    if (
        not (columns or dicts or konect or snap)
        and (graph := matrix_graph(table, rows, directed)) is not None
    ):
        return graph
    columns = columns or unnamed_columns(table, rows)
    if directed is None and (konect or snap):
        directed = konect.directed if konect else bool(snap and snap[1].lower() == "directed")
    two_sets = bool(konect and konect.bipartite)
    if 2 * lines > MOST_NODES:
        is_ordered = two_sets or (columns.directed if directed is None else directed)
        check_listed_size(table.columns(columns.ends, columns.header_line), is_ordered)
    edges = _edges(table, columns)
    check_decimal_signs([(e.line, cell) for e in edges if e.cells for _, cell in other_cells(e, columns)])
    held = [
        _literal(dicts[edge.line - 1], edge.line) if dicts else _attributes(edge, columns) for edge in edges
    ]
    add_usual_names(held)

    kinds = [str(attributes.get("type")).lower() for attributes in held]  # Gephi's column
    if directed is None:
        directed = columns.directed or "directed" in kinds
    if directed and "directed" in kinds:
        both_ways = [place for place, kind in enumerate(kinds) if kind in ("undirected", "mutual")]
        edges += [edges[i]._replace(source=edges[i].target, target=edges[i].source) for i in both_ways]
        held += [held[place] for place in both_ways]
    if two_sets:
        left, right = SIDES
        edges = [
            edge._replace(source=f"{left} {edge.source}", target=f"{right} {edge.target}") for edge in edges
        ]
    of_multigraph = bool(dicts) and len({(edge.source, edge.target) for edge in edges}) < len(edges)
    graph = _graph(edges, held, directed, of_multigraph or bool(konect and konect.parallel))
    _warn_of_respellings(graph)
    if konect:
        complete_nodes(graph, konect)
    return graph


def node_pairs(text: TextIO, nodes: Container[str]) -> tuple[list[tuple[str, str]], list[str]]:
    """The two nodes of each row, and the names of the other columns."""
    edges, columns = listed_pairs(*first_rows(text), nodes)
    others = {_name(columns, place): None for edge in edges for place, _ in other_cells(edge, columns)}
    return [(edge.source, edge.target) for edge in edges], list(others)


def listed_pairs(table: Table, rows: list[Row], nodes: Container[str] = ()) -> tuple[list[EdgeRow], Columns]:
    """Read a table of node pairs. The ``nodes``, if they are known, help to recognise a header."""
    columns = named_columns(table, rows) or columns_by_nodes(rows, nodes) or unnamed_columns(table, rows)
    return _edges(table, columns), columns


def first_rows(text: TextIO) -> tuple[Table, list[Row]]:
    """The table, and enough of its rows to show its layout."""
    text.seek(0)
    table = Table(text, plain=True)
    if table.separator == "\t" and konect_header(table.comments):
        table.separator = " "  # which stands for both: some of its files mix them
    if not (rows := list(islice(table, SAMPLE_ROWS))):
        raise InputError("holds no pair of nodes")
    return table, rows


def _without_dicts(text: TextIO) -> tuple[TextIO, list[str]]:
    """Split a networkx edge list into the text of its node columns and each line's attribute dictionary."""
    text.seek(0)
    if not any(map(_WITH_DICT.fullmatch, islice(text, SAMPLE_ROWS))):
        return text, []
    text.seek(0)
    nodes, dicts = io.StringIO(), []
    for line in text:
        ends, brace, rest = line.rstrip().partition("{")
        nodes.write(f"{ends}\n")
        dicts.append(brace + rest)
    return nodes, dicts


def _edges(table: Table, columns: Columns) -> list[EdgeRow]:
    (first, second), last = columns.ends, max(columns.ends)
    names: dict[str, str] = {}  # one string for each node
    edges = []
    for line, cells in table:
        if line <= columns.header_line or (columns.header_line and cells == columns.names):
            continue
        if len(cells) <= last or not (cells[first] and cells[second]):
            raise InputError(f"line {line}: expected two nodes, separated by {table.separator!r}")
        source, target = (
            names.setdefault(cells[first], cells[first]),
            names.setdefault(cells[second], cells[second]),
        )
        edges.append(EdgeRow(line, source, target, cells if len(cells) > 2 else ()))
    check_size(len(names))
    if not edges:
        raise InputError("holds no pair of nodes")
    if all(map(_WHOLE.fullmatch, names)) and len({"." in name for name in names}) > 1:
        whole = {name: name.partition(".")[0] for name in names}  # pandas writes 2.0 in a column with a gap
        return [edge._replace(source=whole[edge.source], target=whole[edge.target]) for edge in edges]
    return edges


def other_cells(edge: EdgeRow, columns: Columns) -> Iterator[tuple[int, str]]:
    """Yield the index and text of each non-empty cell that is not one of the two nodes."""
    cells = edge.cells if columns.header_line else without_remark(edge.cells)
    return ((place, cell) for place, cell in enumerate(cells) if cell and place not in columns.ends)


def _name(columns: Columns, place: int) -> str:
    name = columns.names[place] if place < len(columns.names) else ""
    return name.lower() if name.lower() in ("weight", "label", "type") else name or f"column {place + 1}"


def _attributes(edge: EdgeRow, columns: Columns) -> dict[str, Any]:
    attributes: dict[str, Any] = {}
    for place, cell in other_cells(edge, columns) if edge.cells else ():
        name, value = _name(columns, place), number(cell)
        if name == "weight" and (value is None or not math.isfinite(value)):
            raise InputError(f"line {edge.line}: the weight {cell!r} is not a number")
        if name != "arrow":
            attributes[name] = cell if value is None else value
    return attributes


def _literal(written: str, line: int) -> dict[str, Any]:
    try:
        return _parsed(written or "{}").copy()
    except (ValueError, TypeError, SyntaxError, AttributeError, MemoryError):
        raise InputError(
            f"line {line}: {written[:60]!r} is not a dictionary of an edge's attributes"
        ) from None


@lru_cache(maxsize=1024)
def _parsed(written: str) -> dict[str, Any]:
    """Parse an attribute dictionary, which may contain NumPy numbers written as np.float64(2.5)."""
    with warnings.catch_warnings(action="ignore"):
        return dict(ast.literal_eval(re.sub(r"\bnp\.\w+\(", "(", written)).items())


def _warn_of_respellings(names: Iterable[str]) -> None:
    spellings: dict[str, str] = {}
    for name in names:
        if (
            other := spellings.setdefault(normalize("NFKC", name).casefold().removesuffix("."), name)
        ) != name:
            warnings.warn(f"{other!r} and {name!r} are read as two nodes", stacklevel=2)
            return


def _graph(edges: list[EdgeRow], held: list[dict[str, Any]], directed: bool, parallel: bool) -> nx.Graph:
    """Build the graph. Repeated edges become parallel if their labels differ, or if ``parallel`` is set."""
    graph = nx.DiGraph() if directed else nx.Graph()
    rows: dict[tuple[str, str, str], dict[str, Any]] = {}
    repeats, returns = [], 0
    for (line, source, target, _), attributes in zip(edges, held, strict=True):
        label = str(attributes.get("label"))
        same = rows.get((source, target, label))
        earlier = rows.get((target, source, label)) if same is None and not directed else same
        rows[source, target, label] = attributes
        if earlier is None or parallel:
            if not graph.is_multigraph() and graph.has_edge(source, target):
                graph = nx.MultiDiGraph(graph) if directed else nx.MultiGraph(graph)
            graph.add_edges_from([(source, target, attributes)])
        elif earlier.get("weight") != attributes.get("weight"):
            raise InputError(
                f"line {line}: the edge {source} {target} came before, with another weight; "
                + "if the edges have a direction, say so with --directed; " * (same is None)
                + "if the weights are times, name their column so in a header: source target time"
            )
        elif same is None:
            returns += 1
        else:
            repeats.append(line)
    if repeats:
        warnings.warn(
            f"{len(repeats):,} row(s) repeat an edge, which counts once; the first is line {repeats[0]}",
            stacklevel=2,
        )
    if 0 < returns < graph.number_of_edges() - nx.number_of_selfloops(graph):
        warnings.warn(
            "only some edges are listed both ways; if they have a direction, say so with --directed",
            stacklevel=2,
        )
    return graph
