"""Adjacency matrices: tables with or without the nodes' names, and Matrix Market files."""

import io
import math
import re
from collections import Counter
from itertools import dropwhile, islice

import networkx as nx

from mgn.io.decoding import field_name
from mgn.io.networks.limits import check_size
from mgn.io.tables import Row, Table, are_serial, check_decimal_signs, number
from programs.errors import InputError

SAMPLE_ROWS = 1000  # that show a table's layout
_WIDEST_EDGE_LIST = 4  # without names: two nodes, a weight and a time
_SIZES = re.compile(r"%\s*(\d+\s+\d+\s+(\d{1,18}))\s*")
_MARGINS = ("total", "totals", "grand_total", "sum", "all")
_NO_EDGE = ("", "0", "NA", "-")


def matrix_graph(table: Table, rows: list[Row], directed: bool | None) -> nx.Graph | None:
    """None if the table, whose first ``rows`` are given, is no matrix. Nodes without names count from 0."""
    labelled = next((place for place in range(min(len(rows), 10)) if _heads_matrix(rows[place:])), None)
    if labelled is None:
        rows = list(dropwhile(lambda row: len(row[1]) == 1, rows)) or rows  # titles
    if (graph := _read(table, rows[labelled:], directed)) is not None:
        return graph
    cells = [(line, cell) for line, own in rows[labelled:][1:] for cell in own[1:]]
    zeros = sum(number(cell) == 0 for _, cell in cells)
    if labelled is not None or (len(cells) >= 3 * len(rows[1:]) > 3 and 5 * zeros > 2 * len(cells)):
        odd = next(
            (f"line {line}: {cell!r} is no number" for line, cell in cells if not _is_entry(cell)), None
        )
        raise InputError(
            f"looks like a matrix, but {odd or 'its rows do not each start with a name of their own'}; "
            "an edge list needs the header source,target"
        )
    return None


def _heads_matrix(rows: list[Row]) -> bool:
    """Whether the words of the first row stand again at one end of the rows below, beside numbers."""
    header, body = rows[0][1], [cells for _, cells in rows[1:] if len(cells) > 2]
    words = {cell for cell in header if not _is_entry(cell)}
    again = max(len(words & {cells[end] for cells in body}) for end in (0, -1))
    return again > 1 and 2 * again >= min(len(words), SAMPLE_ROWS) and _is_entry(body[-1][1])


def _read(table: Table, rows: list[Row], directed: bool | None) -> nx.Graph | None:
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
    return cell in _NO_EDGE or number(cell) is not None


def _is_matrix(
    entries: list[list[str]], sources: list[str], targets: list[str], is_square: bool, has_corner: bool
) -> bool:
    """As against an edge list whose nodes are numbers. ``has_corner``: the header leaves room for names."""
    width = len(targets) or max(map(len, entries))
    if sources and set(sources) == set(targets):
        return True
    if width < 2 or (width == 2 and not (sources and targets)):
        return False
    is_binary = all(number(cell) in (None, 0, 1) for cells in entries for cell in cells)
    if is_square:
        diagonal = {number("".join(cells[place : place + 1])) or 0 for place, cells in enumerate(entries)}
        if diagonal == {0} or width > _WIDEST_EDGE_LIST:
            return True
    if is_binary and len(entries) > 2:
        return True
    return has_corner and not are_serial(sources)


def _are_same(sources: list[str], targets: list[str]) -> bool:
    """R numbers rows and calls the columns V1, V2; and it writes "a b" as "a.b", and "7" as "X7"."""
    respelt = (
        field_name(b) in (field_name(a), field_name(f"X{a}")) for a, b in zip(sources, targets, strict=True)
    )
    return all(respelt) or (are_serial(sources) and not set(sources) & set(targets))


def _graph(
    rows: list[Row], start: int, sources: list[str], targets: list[str], directed: bool | None
) -> nx.Graph:
    """Each row's entries begin at the cell ``start``."""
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
            weight = 0 if cell in _NO_EDGE else number(cell)
            if weight is None or not math.isfinite(weight):
                raise InputError(f"line {line}: the matrix's entry {cell!r} is no number")
            if weight:
                arcs[source, target] = weight
        check_size(0, len(arcs) // 2)
    two_sets = not set(sources) & set(targets)
    if directed is None:
        back = (math.isclose(arcs.get(arc[::-1], 0), weight, rel_tol=1e-6) for arc, weight in arcs.items())
        directed = not (two_sets or all(back))
    graph = nx.empty_graph(dict.fromkeys([*sources, *targets]), nx.DiGraph if directed else nx.Graph)
    graph.add_weighted_edges_from((*arc, weight) for arc, weight in arcs.items())
    if two_sets:
        nx.set_node_attributes(graph, dict.fromkeys(sources, 0) | dict.fromkeys(targets, 1), "bipartite")
    return graph


def matrix_market_graph(content: str) -> nx.Graph:
    """Nodes are numbered from 1, as in the file."""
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
        matrix = sparse.csr_array(mmread(io.StringIO(content)))
    except (ValueError, OverflowError) as error:
        raise InputError(f"cannot be read as Matrix Market: {error}") from None
    graph = nx.empty_graph(range(1, rows + 1), nx.DiGraph if (matrix != matrix.T).nnz else nx.Graph)
    tails, heads, weights = sparse.find(matrix)
    graph.add_weighted_edges_from(
        zip((tails + 1).tolist(), (heads + 1).tolist(), weights.tolist(), strict=True)
    )
    return graph


def _as_specified(content: str) -> str:
    """Collections write a banner with one %, the sizes in a comment, and weights under ``pattern``."""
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
