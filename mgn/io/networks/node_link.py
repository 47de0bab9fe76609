"""Graphs in JSON: our own form, the node-link form of networkx and D3, and Cytoscape's."""

from itertools import chain
from typing import Any

import msgspec
import networkx as nx

from mgn.io.decoding import decode_json, field_name
from mgn.io.graphs import graph_from_json
from mgn.io.networks.limits import check_size
from programs.errors import InputError

_Records = list[dict[str, Any]]


def json_graph(content: str, directed: bool = False) -> nx.Graph:
    """Read a graph from JSON. ``directed`` applies if the file does not state it."""
    parts = _parts(content)
    if is_cytoscape := "elements" in parts:
        parts |= {"directed": msgspec.Raw(b"true")} | _parts(parts["elements"]) | parts
    listed = [parts.get("nodes"), parts.get("links") or parts.get("edges")]
    if not all(listed):
        raise InputError("is not a graph: it needs a list of 'nodes', and one of 'links' or 'edges'")
    check_size(*(len(decode_json(part, list[msgspec.Raw])) for part in listed))
    if "type" in parts and b"Graph" in bytes(parts["type"]):
        return graph_from_json(decode_json(content))
    nodes, edges = (decode_json(part, _Records) for part in listed)
    if is_cytoscape:
        nodes, edges = (
            msgspec.convert([item.get("data") for item in some], _Records) for some in (nodes, edges)
        )
    if "directed" in parts:
        directed = decode_json(parts["directed"], bool, strict=False)
    elif edges and all("from" in edge for edge in edges):
        directed = True
    graph = _node_link_graph(nodes, edges, directed)
    described = decode_json(parts.get("graph", b"{}"))
    graph.graph.update(described if isinstance(described, dict) else {})
    graph.graph.update({name: decode_json(parts[name]) for name in ("width", "height") if name in parts})
    return graph


def _parts(content: str | msgspec.Raw) -> dict[str, msgspec.Raw]:
    return {field_name(name): part for name, part in decode_json(content, dict[str, msgspec.Raw]).items()}


def _node_link_graph(nodes: _Records, edges: _Records, directed: bool) -> nx.Graph:
    """Build a graph from node-link records. If nodes have no id, links give their positions or names."""
    ends = [(_end(edge, "source", "from"), _end(edge, "target", "to")) for edge in edges]
    by_position = all(isinstance(end, int) for pair in ends for end in pair)
    ids = [node.pop("id", place if by_position else node.get("name")) for place, node in enumerate(nodes)]
    if by_position and all(isinstance(name, str) for name in ids):
        ends = _by_text_ids(ends, ids)
    pairs = {repr(pair if directed else sorted(pair, key=repr)) for pair in ends}
    record = {
        "type": f"{'Multi' * (len(pairs) < len(ends))}{'Di' * directed}Graph",
        "nodes": [{"id": name, "attrs": node} for name, node in zip(ids, nodes, strict=True)],
        "edges": [
            {"source": source, "target": target, "key": edge.pop("key", None), "attrs": edge}
            for (source, target), edge in zip(ends, edges, strict=True)
        ],
    }
    return graph_from_json(record)


def _end(edge: dict[str, Any], name: str, other_name: str) -> Any:
    return edge.pop(name if name in edge else other_name, None)


def _by_text_ids(ends: list[tuple[Any, Any]], ids: list[str]) -> list[tuple[Any, Any]]:
    """Resolve numeric link ends to text ids. They are positions, as in networkx 1, or unquoted ids."""
    as_ids = [(str(source), str(target)) for source, target in ends]
    places = dict(enumerate(ids))
    as_positions = [(places.get(source, source), places.get(target, target)) for source, target in ends]
    if not set(chain(*as_ids)) <= set(ids):
        return as_positions
    if as_ids != as_positions and set(chain(*ends)) <= places.keys():
        raise InputError("the ends of its links may be ids or positions; write them as text, as the ids are")
    return as_ids
