"""Describing networks that were read from files, and reporting their match as a table, JSON or a summary."""

import re
from collections.abc import Hashable
from typing import TYPE_CHECKING, Any

from mgn.io.encoding import table_row
from mgn.io.tables import cell_text, not_used

if TYPE_CHECKING:
    import networkx as nx

    from mgn.matching.result import Match

COLUMNS = "source", "target", "confidence"
_SERIAL = re.compile(r"n?\d+(::n\d+)*")  # yEd's n3, and n3::n0 in a group


def with_display_names(graph: "nx.Graph") -> "nx.Graph":
    """Rename serially numbered nodes to their display names, if those are distinct.

    Graph editors number their nodes and store the names separately. Each old id becomes the attribute ``id``.
    """
    import networkx as nx

    if not all(_SERIAL.fullmatch(str(node)) for node in graph):
        return graph
    for key in ("name", "shared name", "label"):
        names = {node: name for node, name in graph.nodes(data=key) if isinstance(name, str) and name.strip()}
        if len(set(names.values())) == len(graph):
            nx.set_node_attributes(graph, {node: node for node in graph}, "id")
            return nx.relabel_nodes(graph, names)
    return graph


def named_nodes(graph: "nx.Graph") -> dict[str, Hashable]:
    """Map each text by which a table may refer to a node, its name or else its id, to that node."""
    ids = {str(number): node for node, number in graph.nodes(data="id") if number is not None}
    return ids | {cell_text(str(node)): node for node in graph} | {str(node): node for node in graph}


def describe_network(graph: "nx.Graph", node_label: str, weight: str) -> str:
    nodes = [{**held, None: node} for node, held in graph.nodes(data=True)]
    edges = [held for *_, held in graph.edges(data=True)]
    traits = {
        "directed": graph.is_directed(),
        "weighted": any(held.get(weight) not in (None, 1) for held in edges),
        "labelled": any(held.get(node_label) is not None for held in nodes),
        "with edge labels": any(held.get("label") is not None for held in edges),
    }
    sizes = f"{len(graph):,} nodes", f"{graph.number_of_edges():,} edges"
    unused = _unused(nodes, [None, "id", node_label, "x"]) + _unused(edges, [weight, "label", "edge_attr"])
    return ", ".join([*sizes, *(trait for trait, holds in traits.items() if holds)]) + not_used(unused)


def _unused(items: list[dict[Any, Any]], used: list[Hashable]) -> list[str]:
    """The attributes that are not among ``used``, and are no copy of one that is."""
    keys = {key: None for held in items for key in held if key not in used}
    copied = (
        key for key in keys for other in used if all(held.get(key) == held.get(other) for held in items)
    )
    return sorted(map(str, keys.keys() - copied))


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
