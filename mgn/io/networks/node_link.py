"""Graphs in JSON: our own form, the node-link form of networkx and D3, and Cytoscape's."""

from typing import Any

import msgspec
import networkx as nx

from mgn.io.decoding import decode_json, field_name
from mgn.io.graphs import graph_from_json
from mgn.io.networks.limits import check_size
from programs.errors import InputError

_Records = list[dict[str, Any]]


def json_graph(content: str) -> nx.Graph:
    parts = _parts(content)
    if is_cytoscape := "elements" in parts:
        parts |= {"directed": msgspec.Raw(b"true")} | _parts(parts["elements"]) | parts
    listed = [parts.get("nodes"), parts.get("links") or parts.get("edges")]
    if not all(listed):
        raise InputError("is no graph: it needs a list of 'nodes', and one of 'links' or 'edges'")
    check_size(*(len(decode_json(part, list[msgspec.Raw])) for part in listed))
    if "type" in parts and b"Graph" in bytes(parts["type"]):
        return graph_from_json(decode_json(content))
    nodes, edges = (decode_json(part, _Records) for part in listed)
    if is_cytoscape:
        nodes, edges = (
            msgspec.convert([item.get("data") for item in some], _Records) for some in (nodes, edges)
        )
    directed = decode_json(parts.get("directed", b"false"), bool, strict=False)
    return _node_link_graph(nodes, edges, directed)


def _parts(content: str | msgspec.Raw) -> dict[str, msgspec.Raw]:
    return {field_name(name): part for name, part in decode_json(content, dict[str, msgspec.Raw]).items()}


def _node_link_graph(nodes: _Records, edges: _Records, directed: bool) -> nx.Graph:
    """D3's nodes may have no id. Its links then give their positions, or their names."""
    ends = [(edge.pop("source", None), edge.pop("target", None)) for edge in edges]
    by_position = all(isinstance(end, int) for pair in ends for end in pair)
    ids = [node.pop("id", place if by_position else node.get("name")) for place, node in enumerate(nodes)]
    if by_position and all(isinstance(name, str) for name in ids):  # as networkx 1 wrote them
        places = dict(enumerate(ids))
        ends = [(places.get(source, source), places.get(target, target)) for source, target in ends]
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
