"""Tables of similarities between the nodes of two networks: lists of pairs, BLAST's output, and matrices."""

import math
import re
import warnings
from collections.abc import Container, Iterator, Sequence
from typing import NamedTuple, TextIO

from mgn.io.decoding import field_name
from mgn.io.networks.columns import Columns
from mgn.io.networks.edge_lists import EdgeRow, first_rows, listed_pairs, other_cells
from mgn.io.tables import TITLE_ROWS, Row, Table, are_serial, check_decimal_signs, not_used, number
from programs.errors import InputError

_SCORES = ("bitscore", "score", "similarity", "weight")  # by a heading's last word; the first found counts
_E_VALUE = re.compile(r"(?<![a-z])[epq]_?val|fdr")
_DISTANCE = re.compile(r"dist|dissim|length|cost|rank")
_BLAST = (
    *("qseqid", "sseqid", "pident", "length", "mismatch", "gapopen"),
    *("qstart", "qend", "sstart", "send", "evalue", "bitscore"),
)
_BLAST_FIELDS = "# Fields:"  # the comment in which -outfmt 7 names its columns
_LEAST_E_VALUE = 1e-200  # BLAST writes 0 below about 1e-180
_MISSING = ("", "na", "n/a", "nan", "-")
_FLAGS = {"true": 1.0, "false": 0.0}


class Similarities(NamedTuple):
    """The similarities that were read from a table."""

    values: dict[tuple[str, str], float]  # higher is more alike
    summary: str  # what was read


def table_similarities(text: TextIO, nodes: Container[str]) -> Similarities:
    """Read a list or a matrix of similarities. The two networks' ``nodes`` show which layout it is."""
    table, rows = first_rows(text)
    for place in range(min(len(rows) - 1, TITLE_ROWS)):
        if targets := _matrix_targets(rows[place:], nodes):
            return _of_matrix([row for row in table if row[0] > rows[place][0]], targets, nodes)
        if len(rows[place][1]) > 1:  # no title
            break
    return _of_list(table, *listed_pairs(table, rows))


def _matrix_targets(rows: list[Row], nodes: Container[str]) -> list[str] | None:
    """Return the column nodes if the first row is a matrix's header, and otherwise None."""
    (line, header), body = rows[0], [cells for _, cells in rows[1:]]
    corner, targets = header[0], header[1:]
    if corner and all(len(cells) == len(header) + 1 for cells in body):  # R writes no corner
        corner, targets = "", header
    known = sum(target in nodes for target in targets)
    if corner:
        is_heading = corner not in nodes and number(corner) is None
        return targets if is_heading and known > 1 and 2 * known > len(targets) else None
    if targets == ["0", "1", "2"] and all(cell in nodes for cells in body for cell in cells[1:3]):
        raise InputError(f"line {line}: may head a matrix or a list; for a list, write source,target,score")
    return targets if known else None


def _of_matrix(rows: list[Row], targets: list[str], nodes: Container[str]) -> Similarities:
    for names in (targets, [cells[0] for _, cells in rows]):
        if len(set(names)) < len(names):
            twice = next(name for name in names if names.count(name) > 1)
            raise InputError(f"the matrix names the node {twice!r} twice")
    check_decimal_signs([(line, cell) for line, cells in rows for cell in cells[1:] if len(cell) > 4])
    values = dict(_entries(rows, targets, nodes))
    if _look_like_e_values(list(values.values())):
        warnings.warn("higher entries count as more alike; of e-values, give the negative log", stacklevel=2)
    summary = f"a matrix of {len(rows):,} by {len(targets):,} similarities"
    if min(values.values(), default=0) >= 0:  # then 0 says no more than a pair that is left out
        values = {pair: value for pair, value in values.items() if value}
    return Similarities(values, summary)


def _entries(
    rows: list[Row], targets: list[str], nodes: Container[str]
) -> Iterator[tuple[tuple[str, str], float]]:
    for line, (source, *cells) in rows:
        if len(cells) > len(targets):
            raise InputError(f"line {line}: has {len(cells)} entries for {len(targets)} columns")
        for target, cell in zip(targets, cells, strict=False):
            is_remark = target not in nodes and number(cell) is None
            if not (is_remark or cell.lower() in _MISSING):
                yield (source, target), _similarity(cell, line, "entry", source, target)


def _of_list(table: Table, pairs: list[EdgeRow], columns: Columns) -> Similarities:
    """Read a list of pairs. If a pair is repeated, as in BLAST's output, its best row counts."""
    cells = [dict(other_cells(pair, columns)) for pair in pairs]
    places = sorted({place for row in cells for place in row})
    given = _headings(table, columns, cells[0])
    names = {place: "".join(given[place : place + 1]) or f"column {place + 1}" for place in places}
    numeric = {
        place: name
        for place, name in names.items()
        if any(number(row.get(place, "")) is not None for row in cells)
        if not (place < min(columns.ends) and are_serial([row.get(place) for row in cells]))
    }
    if not numeric:
        equal = {(pair.source, pair.target): 1.0 for pair in pairs}
        return Similarities(equal, f"{len(equal):,} pairs, all equally similar{not_used([*names.values()])}")

    place = _similarity_column(numeric)
    name = names.pop(place)
    written = [(pair.line, row.get(place, "")) for pair, row in zip(pairs, cells, strict=True)]
    check_decimal_signs(written)
    numbers = [
        _similarity(cell, line, name, pair.source, pair.target)
        for pair, (line, cell) in zip(pairs, written, strict=True)
    ]
    origin, numbers = _higher_is_better(name, numbers)
    values: dict[tuple[str, str], float] = {}
    for (_, source, target, _), value in zip(pairs, numbers, strict=True):
        values[source, target] = max(value, values.get((source, target), value))
    repeats = f", the best of {len(pairs):,} rows" if len(values) < len(pairs) else ""
    summary = f"{len(values):,} similarities from {origin}{repeats}{not_used([*names.values()])}"
    return Similarities(values, summary)


def _headings(table: Table, columns: Columns, first: dict[int, str]) -> Sequence[str]:
    """Return the column names that the file gives, or those of BLAST's -outfmt 6 if row ``first`` fits."""
    for comment in table.comments:
        if comment.startswith(_BLAST_FIELDS):
            return [name.strip() for name in comment.removeprefix(_BLAST_FIELDS).split(",")]
    if any(columns.names[end] for end in columns.ends if end < len(columns.names)):
        return columns.names
    counts = (number(first.get(place, "")) for place in range(3, 10))  # from length to send
    is_blast = len(_BLAST) - 1 in first and all(one is not None and one.is_integer() for one in counts)
    return _BLAST if is_blast else ()


def _similarity_column(numeric: dict[int, str]) -> int:
    """Choose the similarity column: a score, or else e-values, or else the only numeric column."""
    kinds = [
        *([place for place, name in numeric.items() if _last_word(name) == word] for word in _SCORES),
        [place for place, name in numeric.items() if _E_VALUE.search(field_name(name))],
        list(numeric),
    ]
    places = next(filter(None, kinds))
    if exact := [place for place in places if field_name(numeric[place]) in _SCORES]:
        return exact[0]
    if len(places) > 1:
        raise InputError(
            f"the similarity may be {' or '.join(numeric[place] for place in places[:4])}; name its column "
            "score in a header, or for a matrix, name its rows and columns"
        )
    return places[0]


def _higher_is_better(name: str, numbers: list[float]) -> tuple[str, list[float]]:
    """Convert e-values to similarities and reject distances. Return a description and the values."""
    if _E_VALUE.search(field_name(name)) and _last_word(name) not in _SCORES:
        if min(numbers) < 0 or "log" in name.lower():
            raise InputError(f"the {name} may be a logarithm already; give a score column, high if similar")
        return f"the negative log of {name}", [-math.log10(max(one, _LEAST_E_VALUE)) for one in numbers]
    if _DISTANCE.search(field_name(name)):
        raise InputError(f"a low {name} means similar nodes; give a score column, high if similar")
    if _last_word(name) not in _SCORES and _look_like_e_values(numbers):
        raise InputError(
            f"{name} may hold e-values, which are low for similar nodes; "
            "say so with the header source,target,evalue, or else with source,target,score"
        )
    return name, numbers


def _look_like_e_values(numbers: list[float]) -> bool:
    tiny = sum(0 < one < 1e-4 for one in numbers)
    return 10 * tiny > sum(map(bool, numbers)) and all(0 <= one <= 10 for one in numbers)


def _last_word(name: str) -> str:
    return field_name(name).replace("bit_score", "bitscore").rpartition("_")[2]


def _similarity(cell: str, line: int, name: str, source: str, target: str) -> float:
    value = _FLAGS.get(cell.lower(), number(cell))
    if value is None or not math.isfinite(value):
        fault = f"{cell!r}, which is not a number" if cell else "missing"
        raise InputError(f"line {line}: the {name} of {source} and {target} is {fault}")
    return value
