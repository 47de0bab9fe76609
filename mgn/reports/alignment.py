"""Reporting a match of two networks as a table, JSON or a summary."""

from collections.abc import Hashable
from typing import TYPE_CHECKING

from mgn.io.encoding import table_row

if TYPE_CHECKING:
    from mgn.matching.result import Match

COLUMNS = "source", "target", "confidence"


def pairs_of(result: "Match") -> list[tuple[Hashable, Hashable, float]]:
    return [(name, result.assignment[name], round(sure, 3)) for name, sure in result.confidence.items()]


def pairs_table(result: "Match", separator: str) -> str:
    return "".join(table_row(row, separator) for row in (COLUMNS, *pairs_of(result)))


def alignment_json(result: "Match") -> dict[str, object]:
    pairs, fields = pairs_of(result), ("score", "edges_kept", "exact", "unmatched_source", "unmatched_target")
    record = {name: getattr(result, name) for name in fields}
    return record | {"assignment": [pair[:2] for pair in pairs], "confidence": [pair[2] for pair in pairs]}


def summary(result: "Match") -> str:
    verdict = f"score {result.score:.3f}{', exact' if result.exact else ''}"
    return f"{len(result.assignment):,} pairs keep {result.edges_kept:,} edges; {verdict}"
