"""Reading a network file in any supported format."""

import re
import warnings
from collections.abc import Container, Hashable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches
from typing import TextIO

import msgspec
import networkx as nx

from mgn.io.decoding import decode_json, open_text, without_collection
from mgn.io.encoding import format_suffix
from mgn.io.graphs import NodeName
from mgn.io.networks.attributes import add_usual_names
from mgn.io.networks.edge_lists import node_pairs, table_graph
from mgn.io.networks.markup import gexf_graph, gml_graph, graphml_graph
from mgn.io.networks.matrix_market import matrix_market_graph
from mgn.io.networks.node_link import json_graph
from mgn.io.networks.similarities import Similarities, table_similarities
from mgn.io.output import PathLike
from programs.errors import InputError

_OTHER_FORMATS = (".adjlist", ".sif", ".paj", ".dot", ".gv", ".xlsx")
_SAME_FORMAT = {".xml": ".graphml", ".mm": ".mtx", ".cyjs": ".json"}
_STARTS = {
    ".gexf": r"<.*<gexf|<gexf",
    ".graphml": r"<(\?xml|graphml)",
    ".mtx": r"%+MatrixMarket",
    ".json": r"\{\s*\"",
    ".gml": r"((creator|version)[^\n]*\s+)*graph\s*\[",
    ".paj": r"\*(vertices|network)",
    ".dot": r"(strict\s+)?(di)?graph[^\n,;]*\{",
}

NodesByName = dict[str, Hashable]  # a network's nodes, by the names that a table may use for them


class _Pairs(msgspec.Struct):
    assignment: list[tuple[NodeName, NodeName]]


def read_network(path: PathLike, directed: bool | None = None) -> nx.Graph:
    """Read a graph for `match` from GraphML, GEXF, GML, JSON, Matrix Market, an edge list or a matrix.

    Args:
        directed: whether edges are directed, in a table or in JSON that does not say. None infers it.
    """
    with open_text(path) as text, _warnings_about(path):
        graph = network_of(text, path, directed)
    # Many tools repeat a node's id as its label and save its drawing position. Neither should be matched.
    ids_only = all(held.get("label") in (name, None) for name, held in graph.nodes(data=True))
    for _, held in graph.nodes(data=True):
        if ids_only:
            held.pop("label", None)
        if "y" in held and isinstance(held.get("x"), int | float | str):
            del held["x"], held["y"]
    return graph


def network_of(text: TextIO, path: PathLike, directed: bool | None = None) -> nx.Graph:
    """Read a network with all the attributes that the file gives its nodes and edges."""
    with without_collection():
        match suffix := network_format(text, path):
            case ".graphml":
                graph = graphml_graph(text.buffer.read())  # XML names its own encoding
            case ".gexf":
                graph = gexf_graph(text.buffer.read())
            case ".gml":
                graph = gml_graph(text.read())
            case ".json":
                graph = json_graph(text.read(), bool(directed))
            case ".mtx":
                return matrix_market_graph(text.read().replace("\r\n", "\n").replace("\r", "\n"))
            case None:
                return table_graph(text, directed)
            case _:
                raise InputError(f"{suffix} files are not read; save the network as GraphML or an edge list")
    add_usual_names([held for *_, held in graph.edges(data=True)])
    return graph


def network_format(text: TextIO, path: PathLike) -> str | None:
    """Detect the format from the file's start or else its name. Return its suffix, or None for a table."""
    start = text.buffer.read(4096).decode(text.encoding, "ignore").lstrip()
    text.seek(0)
    for suffix, pattern in _STARTS.items():
        if re.match(pattern, start, re.IGNORECASE | re.DOTALL):
            return suffix
    suffix = _SAME_FORMAT.get(format_suffix(path), format_suffix(path))
    return suffix if suffix in (*_STARTS, *_OTHER_FORMATS) else None


def read_pairs(path: PathLike, nodes: Container[str] = ()) -> tuple[list[tuple[str, str]], list[str]]:
    """Read node pairs from a table laid out like an edge list. Also return the other columns' names.

    The JSON that `mgn align` writes is accepted too.
    """
    with open_text(path) as text, _warnings_about(path):
        if network_format(text, path) != ".json":
            return node_pairs(text, nodes)
        return [(str(a), str(b)) for a, b in decode_json(text.read(), _Pairs).assignment], []


def read_similarities(path: PathLike, nodes: Container[str]) -> Similarities:
    """A table of similarities between the ``nodes`` of two networks."""
    with open_text(path) as text, _warnings_about(path), without_collection():
        if network_format(text, path):
            raise InputError(
                "is not a table; give a source node, a target node and their similarity in each row"
            )
        return table_similarities(text, nodes)


def read_seeds(
    path: PathLike, ours: NodesByName, theirs: NodesByName
) -> tuple[list[tuple[Hashable, Hashable]], list[str]]:
    """Like `read_pairs`, with each name replaced by its node. An unknown name is an error."""
    pairs, unused = read_pairs(path, ours | theirs)
    for source, target in pairs:
        if source in ours and target in theirs:
            continue
        if all(a in theirs and b in ours for a, b in pairs):
            raise InputError(
                f"{path}: its pairs have the target node first; swap the columns or the two networks"
            )
        side, name, nodes = ("target", target, theirs) if source in ours else ("source", source, ours)
        advice = "".join(f"; did you mean {close!r}?" for close in get_close_matches(name, nodes, n=1))
        raise InputError(f"{path}: the seeds' {side} node {name!r} is not in the graph{advice}")
    return [(ours[a], theirs[b]) for a, b in pairs], unused


def read_prior(
    path: PathLike, ours: NodesByName, theirs: NodesByName
) -> tuple[dict[tuple[Hashable, Hashable], float], str]:
    """Like `read_similarities`, with each name replaced by its node."""
    values, summary = read_similarities(path, ours | theirs)
    return {(ours.get(a, a), theirs.get(b, b)): value for (a, b), value in values.items()}, summary


@contextmanager
def _warnings_about(path: PathLike) -> Iterator[None]:
    with warnings.catch_warnings(record=True, action="always") as caught:
        yield
    for warning in caught:
        warnings.warn(f"{path}: {warning.message}", warning.category, stacklevel=4)
