"""Tables with two nodes in each row, as programs and spreadsheets save them."""

import csv
import io
import math
import re
from collections.abc import Iterator
from typing import Any
from unicodedata import normalize

import networkx as nx

from mgn.io.decoding import field_name
from mgn.io.encoding import unescaped
from programs.errors import InputError

_TAILS = {"source", "src", "from", "head", "u", "from_node_id", "source_id"}
_HEADS = {"target", "dst", "to", "tail", "v", "to_node_id", "target_id"}
_NUMBERED = re.compile(r"([a-z_]{2,}?)_?(1|a) \1_?(2|b)")  # protein1 protein2; Gene A, Gene B
_ROW_NUMBERS = ("", "id", "index", "unnamed_0")
_THOUSANDS = re.compile(r"[1-9]\d{0,2},\d{3}")
_OTHER_FORMAT = re.compile(r"\s*(<|%%MatrixMarket|\{|graph\s*\[|\*(vertices|network))", re.IGNORECASE)
_BEFORE_DICT = re.compile(r"([^\w\s]|\t)\{")

Row = tuple[int, list[str]]  # a line's number, and its cells


def edge_list(content: str, directed: bool) -> nx.Graph:
    if _OTHER_FORMAT.match(content):
        raise InputError(
            "is no edge list; other formats are known by the endings .graphml, .gexf, .mtx and .json"
        )
    if content.rstrip().endswith("}"):
        return _with_dicts(content, directed)
    header, rows = node_table(content)
    if not rows:
        raise InputError("holds no pair of nodes")
    numbers = [(line, cell) for line, cells in rows for cell in cells[2:] if _number(cell) is not None]
    if any("," in cell for _, cell in numbers):
        for line, cell in numbers:
            if _THOUSANDS.fullmatch(cell.replace(".", ",")):
                raise InputError(
                    f"line {line}: the sign in {cell} may mark thousands; write decimals with a point"
                )
    if header is None:
        thirds = [cells[2] for _, cells in rows if cells[2:] and cells[2]]
        weighted = not thirds or any(_number(cell) is not None for cell in thirds)
        header = ["", "", "weight" if weighted else "label"]
    names = [name.lower() if name.lower() in ("weight", "label", "type") else name for name in header[2:]]
    edges = [(line, tail, head, dict(_attributes(names, cells, line))) for line, (tail, head, *cells) in rows]
    directed = directed or any(str(held.get("type")).lower() == "directed" for *_, held in edges)  # Gephi's
    graph = nx.DiGraph() if directed else nx.Graph()
    for line, tail, head, held in edges:
        earlier = graph.get_edge_data(tail, head, held)
        if any(earlier.get(key) != held.get(key) for key in ("weight", "label")):
            advice = "" if directed else "if the edges have a direction, say so with --directed; "
            raise InputError(
                f"line {line}: the edge {tail} {head} came before, with another weight or label; "
                f"{advice}if its third column is a time, name it so in a header: source target time"
            )
        graph.add_edges_from([(tail, head, held)])
    return graph


def node_table(content: str) -> tuple[list[str] | None, list[Row]]:
    """The header, if there is one, and the rows. The first two cells of each are the nodes."""
    rows, separator = _rows(content)
    header, first = None, rows[0][1]
    if len(first) == len(rows) > 3 and first[1:] == [cells[0] for _, cells in rows[1:]]:
        raise InputError("looks like an adjacency matrix; save it as an edge list, or as Matrix Market")
    if (ends := _named_ends(first, rows[1:])) is not None:
        order = [*ends, *(place for place in range(len(first)) if place not in ends)]
        rows = [(line, [cells[place] if cells[place:] else "" for place in order]) for line, cells in rows]
        header, rows = rows[0][1], rows[1:]
    for line, cells in rows:
        if len(cells) < 2 or not all(cells[:2]):
            raise InputError(f"line {line}: expected two nodes, separated by {separator!r}")
    if len(rows) > 4 and all(len(cells) == len(rows) for _, cells in rows) and not header:
        raise InputError("looks like an adjacency matrix; save it as Matrix Market, or name its columns")
    return header, rows


def _with_dicts(content: str, directed: bool) -> nx.Graph:
    """As networkx writes it: 0 1 {'weight': 2}"""
    lines = [line for line in content.splitlines() if not _is_comment(line, ",")]
    mark = _BEFORE_DICT.search(lines[-1]) if lines else None
    try:
        graph = nx.parse_edgelist(
            lines, None, mark and mark[1], create_using=nx.DiGraph if directed else nx.Graph
        )
    except TypeError as error:
        raise InputError(str(error)) from None
    if not graph:
        raise InputError("holds no pair of nodes")
    return graph


def _rows(content: str) -> tuple[list[Row], str]:
    lines = [
        pair for pair in enumerate(io.StringIO(content, newline=None), 1) if re.search(r"[^\s,;]", pair[1])
    ]
    unmarked = [line for _, line in lines if line.lstrip()[0] not in "#%"]
    separator = _separator(unmarked[0] if unmarked else lines[-1][1] if lines else "")
    rows = []
    for number, line in lines:
        if _is_comment(line, separator):
            continue
        try:
            line = line.rstrip() if separator != " " else line.replace("\t", " ").strip()
            cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
        except csv.Error as error:
            raise InputError(f"line {number}: {error}") from None
        rows.append((number, [unescaped(normalize("NFC", cell.strip())) for cell in cells]))
    if not rows:
        raise InputError("holds no pair of nodes")
    if (first := rows[0][1][0]).startswith("#") and field_name(first) in _TAILS:  # "#source,target"
        rows[0][1][0] = first[1:]
    return rows, separator


def _is_comment(line: str, separator: str) -> bool:
    """In a network of hashtags, "#ai,#ml" and "#ai #ml" are edges."""
    words = line.replace(separator, " ").split()
    if not words or words[0][0] not in "#%":
        return False
    is_tag = re.fullmatch(r"#\w+", words[0]) and len(words) > 1
    return not (is_tag and (words[1][0] == "#" or (separator != " " and f"{words[0]}{separator}" in line)))


def _separator(line: str) -> str:
    """In "1 2 0,5" the comma is a decimal one."""
    if all(_number(word) is not None and word[-1].isdigit() for word in line.split()) and line.split()[1:]:
        return " "
    return next((mark for mark in "\t;,|" if mark in line.strip()), " ")


def _named_ends(first: list[str], rest: list[Row]) -> tuple[int, int] | None:
    """The columns of the two nodes, if ``first`` is a header: its names are the usual ones and no nodes,
    or stand above numbers."""
    names = [field_name(name) for name in first]
    tails, heads = ([place for place, name in enumerate(names) if name in side] for side in (_TAILS, _HEADS))
    start = int(len(names) > 2 and names[0] in _ROW_NUMBERS)
    ends = (tails[0], heads[0]) if tails and heads else (start, start + 1)
    if len(first) < 2:
        return None
    if start and not first[0]:
        return ends
    if any(first[end] in (cells[ends[0] :][:1] + cells[ends[1] :][:1]) for end in ends for _, cells in rest):
        return None
    if (tails and heads) or _NUMBERED.fullmatch(" ".join(names[start : start + 2])):
        return ends
    columns = (
        [cells[place] for _, cells in rest if cells[place:]]
        for place, name in enumerate(first)
        if name and _number(name) is None
    )
    return ends if any(column and None not in map(_number, column) for column in columns) else None


def _attributes(names: list[str], cells: list[str], line: int) -> Iterator[tuple[str, Any]]:
    for name, cell in zip(names, cells, strict=False):
        number = _number(cell)
        if name == "weight" and cell and not (number is not None and math.isfinite(number)):
            raise InputError(f"line {line}: the weight {cell!r} is no number")
        if cell:
            yield name, cell if number is None else number


def _number(cell: str) -> float | None:
    """With a decimal point or a decimal comma."""
    try:
        return float(cell.replace(",", "."))
    except ValueError:
        return None
