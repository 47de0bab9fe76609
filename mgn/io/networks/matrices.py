"""Adjacency matrices as tables, with or without the nodes' names."""

import math
import warnings
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import dropwhile, islice, zip_longest
from operator import not_

import networkx as nx

from mgn.io.decoding import field_name
from mgn.io.networks.limits import check_size
from mgn.io.tables import Row, Table, are_serial, check_decimal_signs, not_used, number
from programs.errors import InputError

SAMPLE_ROWS = 1000  # the rows that are read to detect a table's layout
_WIDEST_EDGE_LIST = 4  # without names: two nodes, a weight and a time
_MARGINS = ("total", "totals", "grand_total", "sum", "all")
_WORDS = {
    **dict.fromkeys(("", "0", "NA", "-", "False", "FALSE", "false"), 0.0),
    **dict.fromkeys(("True", "TRUE", "true"), 1.0),
}


def matrix_graph(table: Table, rows: list[Row], directed: bool | None) -> nx.Graph | None:
    """Read a table as a matrix, or return None if it is not one. Unnamed nodes are numbered from 0."""
    labelled = next((place for place in range(min(len(rows), 10)) if _heads_matrix(rows[place:])), None)
    if labelled is None:
        rows = list(dropwhile(lambda row: len(row[1]) == 1, rows)) or rows  # titles
    whole: Iterable[Row] = table
    if labelled is not None and (places := _matrix_columns(rows[labelled:])):
        rows, whole = list(_Columns(rows, places)), _Columns(table, places)
    if (graph := _read(whole, rows[labelled:], directed)) is not None:
        return graph
    cells = [(line, cell) for line, own in rows[labelled:][1:] for cell in own[1:]]
    zeros = sum(number(cell) == 0 for _, cell in cells)
    if labelled is not None or (len(cells) >= 3 * len(rows[1:]) > 3 and 5 * zeros > 2 * len(cells)):
        odd = next(
            (f"line {line}: {cell!r} is not a number" for line, cell in cells if not _is_entry(cell)), None
        )
        raise InputError(
            f"looks like a matrix, but {odd or 'its rows do not each start with a name of their own'}; "
            "an edge list needs the header source,target"
        )
    return None


def _heads_matrix(rows: list[Row]) -> bool:
    """Whether the first row is a matrix's header: its words recur at one end of rows of numbers."""
    header, body = rows[0][1], [list(dropwhile(not_, cells)) for _, cells in rows[1:]]
    body = [cells for cells in body if len(cells) > 2]
    words = {cell for cell in header if not _is_entry(cell)}
    again = max(len(words & {cells[end] for cells in body}) for end in (0, -1))
    return again > 1 and 2 * again >= min(len(words), SAMPLE_ROWS) and _is_entry(body[-1][1])


def _matrix_columns(rows: list[Row]) -> list[int] | None:
    """Return the indices of the name column and the entry columns, or None if no column must move or go."""
    columns = list(zip_longest(*(cells for _, cells in rows), fillvalue=""))
    words = {cell for cell in rows[0][1] if not _is_entry(cell)}
    names = max(range(len(columns)), key=lambda place: len(words.intersection(columns[place][1:])))
    if columns[names][0] in words.intersection(columns[names][1:]):
        return None  # the header has no cell above the names
    places = [names]
    for place, (heading, *cells) in enumerate(columns):
        is_text = any(cells) and not any(map(_is_entry, filter(None, cells)))
        if place == names or not (heading or any(cells)):
            continue
        if is_text and heading and heading not in columns[names][1:]:
            warnings.warn(f"read as a matrix{not_used([heading])}", stacklevel=2)
        else:
            places.append(place)
    return None if places == list(range(len(columns))) else places


@dataclass
class _Columns:
    """Some columns of a table, in another order."""

    rows: Iterable[Row]
    places: list[int]

    def __iter__(self) -> Iterator[Row]:
        for line, cells in self.rows:
            chosen = [cells[place] if place < len(cells) else "" for place in self.places]
            while chosen[1:] and not chosen[-1]:
                chosen.pop()
            yield line, chosen


def _read(table: Iterable[Row], rows: list[Row], directed: bool | None) -> nx.Graph | None:
    (header_line, header), body = rows[0], [cells for _, cells in rows[1:]]
    width = max(map(len, body), default=0)
    if width < 2:
        return None
    count = sum(line >= header_line for line, _ in islice(table, width + SAMPLE_ROWS))
    counts_columns = count == width + 1 and header == [str(place) for place in range(width)]  # as in pandas
    has_header = not header[0] or counts_columns or not all(map(_is_entry, header[1:]))
    if not has_header:
        header_line, header, body, width = header_line - 1, [], [header, *body], max(width, len(header))
    firsts = [cells[0] for cells in body]
    in_header = has_header and (not header[0] or len(header) == width - 1 or header[1:] == firsts)
    has_names = in_header or not all(map(_is_entry, firsts))
    if has_names and (len(set(firsts)) < len(firsts) or not all(firsts)):
        return None
    entries = [cells[has_names:] for cells in body]
    if not all(_is_entry(cell) for cells in entries for cell in cells):
        return None
    targets = header[1:] if has_names and len(header) >= width else header
    width = len(targets) or width - has_names
    is_square = count - has_header == width
    if not _is_matrix(entries, firsts if has_names else [], targets, is_square, in_header):
        return None

    numbers = [str(place) for place in range(width)]
    listed = [row for row in table if row[0] > header_line]
    sources = [cells[0] if has_names else str(place) for place, (_, cells) in enumerate(listed)]
    if is_square and not (has_names and targets):
        sources = targets = targets or sources
    elif is_square and _are_same(sources, targets):
        targets = sources
    elif not (has_names and targets):
        sources = sources if has_names else [f"row {name}" for name in sources]
        targets = targets or [f"column {name}" for name in numbers]
    return _graph(listed, has_names, sources, targets, directed)


def _is_entry(cell: str) -> bool:
    return _entry(cell) is not None


def _entry(cell: str) -> float | None:
    return _WORDS[cell] if cell in _WORDS else number(cell)


def _is_matrix(
    entries: list[list[str]], sources: list[str], targets: list[str], is_square: bool, has_corner: bool
) -> bool:
    """Distinguish a matrix from a numeric edge list. ``has_corner`` says the header has a corner cell."""
    width = len(targets) or max(map(len, entries))
    if sources and set(sources) == set(targets):
        return True
    if width < 2 or (width == 2 and not (sources and targets)):
        return False
    is_binary = all(_entry(cell) in (0, 1) for cells in entries for cell in cells)
    if is_square:
        diagonal = {_entry("".join(cells[place : place + 1])) for place, cells in enumerate(entries)}
        if diagonal == {0} or width > _WIDEST_EDGE_LIST:
            return True
    if is_binary and len(entries) > 2:
        return True
    return has_corner and not are_serial(sources)


def _are_same(sources: list[str], targets: list[str]) -> bool:
    """Whether rows and columns name the same nodes, allowing for R's V1, V2, "a.b" for "a b" and "X7"."""
    respelt = (
        field_name(b) in (field_name(a), field_name(f"X{a}")) for a, b in zip(sources, targets, strict=True)
    )
    return all(respelt) or (are_serial(sources) and not set(sources) & set(targets))


def _graph(
    rows: list[Row], start: int, sources: list[str], targets: list[str], directed: bool | None
) -> nx.Graph:
    """Build the graph of a matrix whose entries begin at cell ``start`` of each row."""
    for names in (sources, targets):
        name, times = Counter(names).most_common(1)[0]
        if times > 1:
            raise InputError(f"the matrix names the node {name!r} twice")
        if len(names) > 2 and field_name(names[-1]) in _MARGINS:
            raise InputError(f"{names[-1]!r} may be a node or the matrix's sums; delete it or rename it")
    check_size(len({*sources, *targets}))
    check_decimal_signs([(line, cell) for line, cells in rows for cell in cells[start:] if len(cell) > 2])
    arcs = {}
    for source, (line, cells) in zip(sources, rows, strict=True):
        if len(cells) - start > len(targets):
            raise InputError(f"line {line}: has {len(cells) - start} entries for {len(targets)} columns")
        for target, cell in zip(targets, cells[start:], strict=False):
            weight = _entry(cell)
            if weight is None or not math.isfinite(weight):
                raise InputError(f"line {line}: the matrix's entry {cell!r} is not a number")
            if weight:
                arcs[source, target] = weight
        check_size(0, len(arcs) // 2)
    two_sets = not set(sources) & set(targets)
    if directed is None:
        back = (math.isclose(arcs.get(arc[::-1], 0), weight, rel_tol=1e-6) for arc, weight in arcs.items())
        directed = not (two_sets or all(back))
    if directed or two_sets:
        check_size(0, len(arcs))
    graph = nx.empty_graph(dict.fromkeys([*sources, *targets]), nx.DiGraph if directed else nx.Graph)
    graph.add_weighted_edges_from((*arc, weight) for arc, weight in arcs.items())
    if two_sets:
        nx.set_node_attributes(graph, dict.fromkeys(sources, 0) | dict.fromkeys(targets, 1), "bipartite")
    return graph
