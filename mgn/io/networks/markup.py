"""Reading GraphML, GEXF and GML with networkx, after rewriting what networkx would skip or reject."""

import re
import warnings
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

import networkx as nx
from networkx.readwrite.gexf import GEXFReader
from networkx.readwrite.graphml import GraphMLReader

from mgn.io.networks.limits import check_size
from programs.errors import InputError

_GEXF_TYPES = ("integer", "long", "float", "double", "boolean", "string")


def graphml_graph(content: bytes) -> nx.Graph:
    reader = GraphMLReader()
    prefix = f"{{{reader.NS_GRAPHML}}}"
    with _reading("GraphML"):
        root = _tree(content, prefix)
        top = _only_graph(root, prefix)
        nodes = list(top.iter(f"{prefix}node"))
        edges = [
            (edge, edge.get("directed", str(graph.get("edgedefault") == "directed")).lower() in ("true", "1"))
            for graph in top.iter(f"{prefix}graph")
            for edge in graph.findall(f"{prefix}edge")
        ]
        if top.find(f".//{prefix}hyperedge") is not None:
            raise InputError("has hyperedges, which cannot be matched")
        for key in root.findall(f"{prefix}key"):
            key.attrib = {"attr.name": key.get("id", ""), "attr.type": "string", "for": "all"} | key.attrib
            for default in key.findall(f"{prefix}default[.='']"):
                key.remove(default)
        for node in nodes:
            node.attrib.pop("yfiles.foldertype", None)
        _check_ids(nodes)
        flat = Element(top.tag, edgedefault=top.get("edgedefault", ""))
        flat.extend([*nodes, *_one_direction(edges, flat, "edgedefault"), *top.findall(f"{prefix}data")])
        keys, defaults = reader.find_graphml_keys(root)
        graph = reader.make_graph(flat, keys, defaults)
        for key_id, value in defaults.items():
            if keys[key_id]["for"] == "all":
                for kind in ("node_default", "edge_default"):
                    graph.graph[kind][keys[key_id]["name"]] = value
        return _with_defaults(graph)


def gexf_graph(content: bytes) -> nx.Graph:
    reader = GEXFReader()
    prefix = f"{{{reader.NS_GEXF}}}"
    with _reading("GEXF"):
        top = _only_graph(_tree(content, prefix), prefix)
        _check_ids(list(top.iter(f"{prefix}node")))
        usual = top.get("defaultedgetype")
        edges = [(edge, edge.get("type", usual) == "directed") for edge in top.iter(f"{prefix}edge")]
        for listing in top.findall(f"{prefix}edges"):
            top.remove(listing)
        ElementTree.SubElement(top, f"{prefix}edges").extend(_one_direction(edges, top, "defaultedgetype"))
        for attribute in top.iter(f"{prefix}attribute"):
            if attribute.get("type") not in _GEXF_TYPES:  # lists, dates and others of version 1.3
                attribute.set("type", "string")
        for listing in top.findall(f"{prefix}attributes"):
            if listing.get("class") not in ("node", "edge"):
                top.remove(listing)
        for element in top.iter():  # times are not matched, and networkx fails on most ways to write them
            for name in ("start", "end", "mode"):
                element.attrib.pop(name, None)
            for spells in element.findall(f"{prefix}spells"):
                element.remove(spells)
        return _with_defaults(reader.make_graph(top))


def gml_graph(content: str) -> nx.Graph:
    """Read GML. As in networkx, labels become the node names if they are all distinct."""
    check_size(*(sum(1 for _ in re.finditer(rf"{tag}\s*\[", content)) for tag in ("node", "edge")))
    with _reading("GML"):
        # networkx refuses parallel edges unless the file announces them, which the format does not ask.
        announced = re.sub(r"\bmultigraph\s+[01]\b", "", content)
        graph = nx.parse_gml(re.sub(r"\bgraph\s*\[", "graph [ multigraph 1 ", announced, count=1), label=None)
        if len(set(graph.edges())) == graph.number_of_edges():
            graph = nx.DiGraph(graph) if graph.is_directed() else nx.Graph(graph)
        labels = dict(graph.nodes(data="label"))
        if len({label for label in labels.values() if isinstance(label, str | int)}) == len(graph):
            return nx.relabel_nodes(graph, labels)
        return graph


@contextmanager
def _reading(name: str) -> Iterator[None]:
    try:
        with warnings.catch_warnings(action="ignore"):  # networkx warns about ports, which are not matched
            yield
    except InputError:
        raise
    except (SyntaxError, nx.NetworkXError, LookupError, ValueError, TypeError, AttributeError) as error:
        raise InputError(f"is not {name} that can be read: {error}") from None


def _tree(content: bytes, prefix: str) -> Element:
    """Parse XML, and replace the root's namespace, which varies between tools, with ``prefix``."""
    check_size(content.count(b"<node "), content.count(b"<edge "))
    root = ElementTree.fromstring(content)
    own = root.tag[: root.tag.find("}") + 1]
    for element in root.iter():
        if element.tag[: element.tag.find("}") + 1] == own:
            element.tag = prefix + element.tag.removeprefix(own)
    return root


def _only_graph(root: Element, prefix: str) -> Element:
    graphs = root.findall(f"{prefix}graph")
    if len(graphs) != 1:
        raise InputError(f"holds {len(graphs)} graphs; save each to its own file")
    return graphs[0]


def _check_ids(nodes: list[Element]) -> None:
    for name, times in Counter(node.get("id") for node in nodes).items():
        if name is None or times > 1:
            raise InputError("a node has no id" if name is None else f"two nodes have the id {name!r}")


def _one_direction(edges: list[tuple[Element, bool]], graph: Element, setting: str) -> Iterator[Element]:
    """Yield the edges. If any is directed, make the graph directed and yield the others both ways."""
    any_directed = any(directed for _, directed in edges)
    if edges:
        graph.set(setting, "directed" if any_directed else "undirected")
    for edge, directed in edges:
        source, target = edge.get("source"), edge.get("target")
        if source is None or target is None:
            raise InputError("an edge lacks its source or its target")
        edge.attrib = {name: value for name, value in edge.items() if name not in ("directed", "type")}
        if re.search(r"\d$", edge.get("id", "")):  # a serial number; networkx keeps a word as the edge's key
            del edge.attrib["id"]
        yield edge
        if any_directed and not directed and source != target:
            back = Element(edge.tag, edge.attrib, source=target, target=source)
            back.extend(edge)
            yield back


def _with_defaults(graph: nx.Graph) -> nx.Graph:
    for kind, items in (("node_default", graph.nodes(data=True)), ("edge_default", graph.edges(data=True))):
        defaults = graph.graph.pop(kind, {})
        for *_, attributes in items if defaults else ():
            attributes.update(
                defaults | {name: held for name, held in attributes.items() if held is not None}
            )
    return graph
