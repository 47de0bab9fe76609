"""Reading the files of one match: two networks, and optionally seeds and a prior."""

import re
from collections.abc import Callable, Hashable
from pathlib import Path
from typing import Any, NamedTuple

import networkx as nx

from mgn.io.networks.files import read_network, read_prior, read_seeds
from mgn.io.tables import cell_text, not_used

_SERIAL = re.compile(r"n?\d+(::n\d+)*")  # yEd's n3, and n3::n0 in a group
_NAME_KEYS = ("name", "shared name", "label")


class MatchInputs(NamedTuple):
    """The arguments of `match`, under its names."""

    source: nx.Graph
    target: nx.Graph
    seeds: list[tuple[Hashable, Hashable]] | None
    prior: dict[tuple[Hashable, Hashable], float] | None
    node_label: str | None
    weight: str | None


def read_match_inputs(
    source: Path,
    target: Path,
    seeds: Path | None,
    prior: Path | None,
    *,
    directed: bool | None,
    node_label: str,
    weight: str,
    report: Callable[[Path, str], object],
) -> MatchInputs:
    """Read the files, and ``report`` what each one holds. An empty attribute name means none."""
    first, second = (with_display_names(read_network(path, directed)) for path in (source, target))
    for path, graph in ((source, first), (target, second)):
        report(path, describe_network(graph, node_label, weight))
    ours, theirs = named_nodes(first), named_nodes(second)
    known = similar = None
    if seeds:
        known, others = read_seeds(seeds, ours, theirs)
        report(seeds, f"{len(known):,} pairs{not_used(others)}")
    if prior:
        similar, summary = read_prior(prior, ours, theirs)
        report(prior, summary)
    return MatchInputs(first, second, known, similar, node_label or None, weight or None)


def display_name(graph: nx.Graph, node: Hashable) -> str:
    """Return the node's name followed by its id, or its id alone if the file gives no other name."""
    names = (graph.nodes[node].get(key) for key in _NAME_KEYS)
    name = next((one for one in names if isinstance(one, str) and one.strip()), str(node))
    return name if name == str(node) else f"{name} ({node})"


def with_display_names(graph: nx.Graph) -> nx.Graph:
    """Rename serially numbered nodes to their display names, if those are distinct.

    Graph editors number their nodes and store the names separately. Each old id becomes the attribute ``id``.
    """
    if not all(_SERIAL.fullmatch(str(node)) for node in graph):
        return graph
    for key in _NAME_KEYS:
        names = {node: name for node, name in graph.nodes(data=key) if isinstance(name, str) and name.strip()}
        if len(set(names.values())) == len(graph):
            nx.set_node_attributes(graph, {node: node for node in graph}, "id")
            return nx.relabel_nodes(graph, names)
    return graph


def named_nodes(graph: nx.Graph) -> dict[str, Hashable]:
    """Map each text by which a table may refer to a node, its name or else its id, to that node."""
    ids = {str(number): node for node, number in graph.nodes(data="id") if number is not None}
    return ids | {cell_text(str(node)): node for node in graph} | {str(node): node for node in graph}


def describe_network(graph: nx.Graph, node_label: str, weight: str) -> str:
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
