"""The header comments of a KONECT file (Kunegis, 2013), which give the network's kind and size."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import networkx as nx

from mgn.io.networks.limits import check_size
from programs.errors import InputError

_KIND = re.compile(r"%\s*(sym|asym|bip)\s+(\w+)")
_SIZES = re.compile(r"%\s*\d+\s+(\d{1,18})\s+(\d{1,18})")  # edges, and the nodes of each column
_PARALLEL = ("positive", "multisigned", "multiweighted", "multiposweighted")
SIDES = ("left", "right")


class KonectHeader(NamedTuple):
    """What the header of a KONECT file says about its network."""

    directed: bool
    bipartite: bool  # each column has ids of its own
    parallel: bool  # whether a repeated edge is a separate edge
    sizes: tuple[int, int]  # how many nodes each column may name; 0 where the file does not say


def konect_header(comments: Sequence[str]) -> KonectHeader | None:
    if not (kind := next(filter(None, map(_KIND.match, comments)), None)):
        return None
    if kind[2] == "dynamic":
        raise InputError("its rows add and remove edges over time; save the network as it was at one time")
    sizes = next(filter(None, map(_SIZES.fullmatch, comments)), None)
    left, right = map(int, sizes.groups()) if sizes else (0, 0)
    check_size(left + right if kind[1] == "bip" else left)
    return KonectHeader(kind[1] == "asym", kind[1] == "bip", kind[2] in _PARALLEL, (left, right))


def complete_nodes(graph: nx.Graph, header: KonectHeader) -> None:
    """Add the nodes that have no edge, if the ids run from 1 as they should, and mark the two sides."""
    prefixes = [f"{side} " for side in SIDES] if header.bipartite else [""]
    sizes = zip(prefixes, header.sizes, strict=False)
    stated = [f"{prefix}{number}" for prefix, size in sizes for number in range(1, size + 1)]
    if set(graph) <= set(stated):
        graph.add_nodes_from(stated)
    if header.bipartite:
        nx.set_node_attributes(graph, {name: SIDES.index(name.split()[0]) for name in graph}, "bipartite")
