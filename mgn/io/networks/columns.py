"""Inferring the role of each column of an edge list, from its header or else from its cells."""

import re
import warnings
from collections.abc import Container, Sequence
from itertools import combinations, product
from typing import NamedTuple

from mgn.io.decoding import field_name
from mgn.io.networks.attributes import LABELS
from mgn.io.tables import TITLE_ROWS, Row, Table, are_serial, number
from programs.errors import InputError

ARROWS = {"->": True, "-->": True, "=>": True, "→": True, "--": False, "-": False, "<->": False}  # directed?

# The names of an edge's two ends, and whether they say that it has a direction. Gephi calls the ends of
# any edge source and target.
_ENDS = {
    ("source", "target"): False,
    ("src", "dst"): False,
    ("u", "v"): False,
    ("from", "to"): True,
    ("origin", "destination"): True,
    ("sender", "recipient"): True,
    ("sender", "receiver"): True,
    ("subject", "object"): True,
    ("head", "tail"): True,
}
_SUFFIX = re.compile(r"_(node_id|node|id|name|entity)$")
_NUMBERED = re.compile(r"([a-z_]{2,}?)_?(1|a) \1_?(2|b)")  # protein1 protein2; Gene A, Gene B
_ROW_NUMBERS = ("", "id", "index", "unnamed_0")
_MOST_COMPARED = 20  # columns
_NAME_THEM = "name the columns in a header, such as source,target,label or subject,relation,object"


class Columns(NamedTuple):
    """The layout of an edge list. ``ends`` are the indices of the source and target columns."""

    ends: tuple[int, int]
    names: Sequence[str] = ()  # of all columns, as far as they have names
    header_line: int = 0  # the edges are below it
    directed: bool = False


def named_columns(table: Table, rows: list[Row]) -> Columns | None:
    """Find a header with known names among the first ``rows`` or in the last comment, or return None."""
    for place, (line, cells) in enumerate(rows[:TITLE_ROWS]):
        found = _usual_ends(cells)
        if found and (place == 0 or min(len(cells[end]) for end in found.ends) > 1):
            below = [row for _, row in rows[place + 1 :] if row != cells]
            if are_serial([row[0] for row in below]) and {len(row) for row in below} == {len(cells) + 1}:
                found = _usual_ends(["", *cells]) or found  # R leaves its row numbers without a heading
            if not _names_nodes(list(found.names), found.ends, below):
                return found._replace(header_line=line)
    comment = "".join(table.comments[-1:]).lstrip("#% ")
    cells = comment.split(None if table.separator in " \t" else table.separator)
    return _usual_ends(cells) if len(cells) == len(rows[0][1]) else None


def columns_by_nodes(rows: list[Row], nodes: Container[str]) -> Columns | None:
    """Use the known ``nodes`` to decide whether a list of pairs has a header. Return None if in doubt."""
    line, first = rows[0]
    if len(first) == 2 and all(cell in nodes for cell in first):
        return Columns((0, 1))
    if len(rows) < 2 or min(len(first), len(rows[1][1])) < 2:
        return None
    if len(first) > 2 and field_name(first[0]) in _ROW_NUMBERS:
        return None
    is_heading = all(cell not in nodes and _is_word(cell) for cell in first)
    if is_heading and all(cell in nodes for cell in rows[1][1][:2]):
        warnings.warn(
            f"line {line}, {first[0]} {first[1]}, names no node, and is taken for a header", stacklevel=2
        )
        return Columns((0, 1), first, line)
    return None


def unnamed_columns(table: Table, rows: list[Row]) -> Columns:
    """Infer the columns of a table that has no header, or a header with unknown names."""
    (line, first), rest = rows[0], [cells for _, cells in rows[1:]]
    if len(first) == 1 and rest and len(rest[0]) > 1:
        warnings.warn(f"line {line}, {first[0][:60]!r}, is taken for a title", stacklevel=2)
        found = unnamed_columns(table, rows[1:])
        return found._replace(header_line=max(found.header_line, line))
    if not any(cells[0] for _, cells in rows):
        raise InputError(f"its first column is empty; delete it, or {_NAME_THEM}")
    start = int(len(first) > 2 and field_name(first[0]) in _ROW_NUMBERS)
    ends = start, start + 1
    if len(first) > 1 and rest and not _names_nodes(first, ends, rest):
        if (start and not first[0]) or _is_unlike(first, rest):
            if field_name(first[ends[1]]) in ("weight", *LABELS):
                raise InputError(
                    f"line {line}: it is unclear which column holds the target node; {_NAME_THEM}"
                )
            return Columns(_node_columns(first, rest, ends), first, line)
        if table.separator != " " and len(rest) > 1 and all(map(_is_word, first)):
            warnings.warn(
                f"line {line}, {first[0]} {first[1]}, is read as an edge; if it is a header, "
                "name these columns source and target",
                stacklevel=2,
            )
    return _by_cells([without_remark(cells) for _, cells in rows], table.separator)


def _node_columns(header: list[str], rows: list[list[str]], usual: tuple[int, int]) -> tuple[int, int]:
    """The ``usual`` two, unless they share no name and two others do, as in year,exporter,importer."""
    columns = [{row[place] for row in rows if row[place:]} - {""} for place in range(len(header))]
    if columns[usual[0]] & columns[usual[1]]:
        return usual
    words = [{cell for cell in cells if number(cell) is None} for cells in columns[:_MOST_COMPARED]]
    shared = {pair: len(words[pair[0]] & words[pair[1]]) for pair in combinations(range(len(words)), 2)}
    first, second = max(shared, key=shared.__getitem__)
    if not shared[first, second]:
        return usual
    warnings.warn(
        f"the columns {header[first][:60]!r} and {header[second][:60]!r} share names, and are taken for the "
        "nodes; if they are not, name the nodes' columns source and target",
        stacklevel=2,
    )
    return first, second


def _usual_ends(cells: Sequence[str]) -> Columns | None:
    names = [_SUFFIX.sub("", field_name(cell)) for cell in cells]
    suffixes = [field_name(cell).removeprefix(name) for cell, name in zip(cells, names, strict=True)]
    for pair, directed in _ENDS.items():
        if set(pair) <= set(names):
            # Among source_id, source_name, target_name and target_id, choose two with the same suffix.
            places = [[place for place, name in enumerate(names) if name == end] for end in pair]
            first, second = min(product(*places), key=lambda ends: len({suffixes[end] for end in ends}))
            # Graph theory has the tail first, and knowledge graphs the head.
            if "tail" in pair and not set(names) & set(LABELS):
                first, second = sorted((first, second))
            return Columns((first, second), cells, directed=directed)
    start = int(len(names) > 2 and names[0] in _ROW_NUMBERS)
    if len(names) > start + 2 and names[start + 1] in LABELS:  # entity1, relation, entity2
        return Columns((start, start + 2), cells, directed=True)
    is_numbered = _NUMBERED.fullmatch(" ".join(names[start : start + 2]))
    return Columns((start, start + 1), cells) if is_numbered else None


def _names_nodes(cells: list[str], ends: tuple[int, int], rows: list[list[str]]) -> bool:
    nodes = {row[end] for row in rows for end in ends if end < len(row)}
    return any(cells[end] in nodes for end in ends)


def _is_word(cell: str) -> bool:
    return not re.search(r"\d", cell)


def _is_unlike(first: list[str], rest: list[list[str]]) -> bool:
    """Whether ``first`` looks like a header: a word above numbers, or words above codes such as G1."""
    columns = [[row[place] for row in rest if place < len(row)] for place in range(len(first))]
    above_numbers = (
        name and number(name) is None and column and None not in map(number, column)
        for name, column in zip(first, columns, strict=True)
    )
    above_codes = all(map(_is_word, first)) and not any(map(_is_word, columns[0] + columns[1]))
    return any(above_numbers) or (above_codes and len(rest) > 1)


def _by_cells(rows: list[Sequence[str]], separator: str) -> Columns:
    """Infer the columns from the cells: two nodes and a weight or label, or an arrow or label between."""
    if all(re.fullmatch(r"[(\[][^)\]]*", row[0]) for row in rows):
        raise InputError("its rows are in brackets; write two nodes a line, with only a separator between")
    thirds = [row[2] for row in rows if row[2:] and row[2]]
    if all(row[1:2] and row[1] in ARROWS for row in rows):
        if len(arrows := {ARROWS[row[1]] for row in rows}) > 1:
            raise InputError("only some of its edges are arrows; write the others as two arrows each")
        return Columns((0, 2), ["", "arrow", "", "weight"], directed=arrows.pop())
    first, second, third = ({row[place] for row in rows if row[place:]} for place in range(3))
    is_triples = bool(first & third) and not second & (first | third) and all(map(_is_word, second))
    if not is_triples and (not thirds or any(number(cell) is not None for cell in thirds)):
        return Columns((0, 1), ["", "", "weight"])
    if separator == " " and any(len(row) != 3 for row in rows):
        raise InputError("its names seem to hold spaces; separate the columns by tabs or commas")
    if not (first & third or first & second):  # nodes outnumber the kinds of edge
        is_triples = len(second) < len(third)
        if len(second) == len(third):
            raise InputError(f"the second or the third column may hold the relation; {_NAME_THEM}")
    elif third & (first | second) and not is_triples:
        raise InputError(f"all three columns hold the names of nodes; {_NAME_THEM}")
    return (
        Columns((0, 2), ["", "label", "", "weight"], directed=True)
        if is_triples
        else Columns((0, 1), ["", "", "label"])
    )


def without_remark(cells: Sequence[str]) -> Sequence[str]:
    """Drop a trailing comment, as in "b c # seen once"."""
    return cells[: cells.index("#", 2)] if "#" in cells[2:] else cells
