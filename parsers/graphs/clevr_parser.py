"""Conversion between `Graph` and the networkx schema of the clevr-parser library."""

import math
from collections.abc import Hashable, Mapping
from typing import Any

import networkx as nx

from parsers.graphs.exchange import GraphError
from parsers.graphs.graph import OBJECT, Edge, Graph, Node
from programs.clevr import CLEVR
from programs.world import World

_SINGULAR, _PLURAL = "CLEVR_OBJ", "CLEVR_OBJS"
_LETTERS = {"size": "Z", "color": "C", "material": "M", "shape": "S"}
_PRONOUNS = ("one", "ones", "anything", "something")  # in that schema, shapes that fit any object
_RELATIONS = {"spatial": "spatial_re", "matching": "matching_re"}


def to_clevr_parser(graph: Graph, directed: bool = True) -> nx.MultiGraph:
    """Convert a `Graph` to a networkx graph in the schema of the clevr-parser library.

    In that schema "thing" is a shape, and objects that have positions have no relation edges.
    """
    result = nx.MultiDiGraph() if directed else nx.MultiGraph()
    for owner, index in enumerate(graph.objects):
        node = graph.nodes[index]
        name, number = _name(owner), _number(owner)
        result.add_node(name, label=_PLURAL if node.plural else _SINGULAR, val=node.text)
        if node.position is not None:
            result.nodes[name]["pos"] = node.position
        words = {
            held.kind: held.text for held in graph.nodes if held.owner == node.owner and held is not node
        }
        if node.text.strip() and not node.text.endswith(tuple(words.values())):
            words.setdefault("shape", node.text.split()[-1])
        for attribute, typed in words.items():
            word = dict(graph.corrections).get(typed, typed)
            if attribute not in _LETTERS:
                raise GraphError(f"clevr-parser's schema has {', '.join(_LETTERS)}, but no {attribute!r}")
            result.add_node(f"<{_LETTERS[attribute]}{number}>", label=attribute, val=word)
            result.add_edge(name, f"<{_LETTERS[attribute]}{number}>", **{attribute: word})
    names = {index: _name(owner) for owner, index in enumerate(graph.objects)}
    for edge in graph.edges:
        if edge.kind in _RELATIONS and graph.nodes[edge.source].position is None:
            if not names.keys() >= {edge.source, edge.target}:
                raise GraphError(
                    f"edge {edge.source} → {edge.target} is a relation, so it must join two objects"
                )
            result.add_edge(names[edge.source], names[edge.target], **{_RELATIONS[edge.kind]: edge.label})
    return result


def from_clevr_parser(graph: nx.Graph, world: World = CLEVR) -> Graph:
    """Convert a networkx graph in the schema of the clevr-parser library to a `Graph`.

    Words are mapped to the world's values. In an undirected graph, a relation's subject is the earlier
    object.
    """
    nodes: list[Node] = []
    edges: list[Edge] = []
    index: dict[Hashable, int] = {}
    objects = [name for name, held in graph.nodes(data=True) if _label(name, held) in (_SINGULAR, _PLURAL)]
    placed = set(objects)
    for owner, name in enumerate(objects):
        held, index[name] = graph.nodes[name], len(nodes)
        nodes.append(
            Node(OBJECT, OBJECT, owner, held["val"], None, _pos(name, held), held["label"] == _PLURAL)
        )
        for neighbour in graph[name]:
            attribute, word = graph.nodes[neighbour]["label"], graph.nodes[neighbour]["val"]
            if attribute in (_SINGULAR, _PLURAL):
                continue
            placed.add(neighbour)
            if value := _value(attribute, word, neighbour, world):
                edges.append(Edge(index[name], len(nodes), "attribute", attribute))
                nodes.append(Node(attribute, value, owner, word))
    if strays := [name for name in graph if name not in placed]:
        raise GraphError(f"node {strays[0]!r} is not an object, and no object has an edge to it")
    for source, target, held in graph.edges(data=True):
        if source in index and target in index:
            edges.append(_relation(index[source], index[target], held, f"edge {source!r} → {target!r}"))
    return Graph(tuple(nodes), tuple(edges))


def _number(owner: int) -> str:
    return str(owner + 1) if owner else ""


def _name(owner: int) -> str:
    return f"obj{_number(owner)}"


def _label(name: Hashable, held: Mapping[str, Any]) -> str:
    if not all(isinstance(held.get(key), str) for key in ("label", "val")):
        raise GraphError(f"node {name!r} needs a 'label' and a 'val', both text")
    return held["label"]


def _pos(name: Hashable, held: Mapping[str, Any]) -> tuple[float, float, float] | None:
    if held.get("pos") is None:
        return None
    try:
        x, y, z = held["pos"]
        if all(map(math.isfinite, (x, y, z))):
            return float(x), float(y), float(z)
    except (TypeError, ValueError, OverflowError):
        pass
    raise GraphError(f"node {name!r}: 'pos' must be three numbers")


def _value(attribute: str, word: str, name: Hashable, world: World) -> str | None:
    """Return the attribute value that ``word`` means, or None for a noun that fits any object."""
    if attribute not in world.attributes:
        raise GraphError(f"node {name!r}: its label {attribute!r} is none of {', '.join(world.attributes)}")
    meanings: dict[str, str | None] = dict.fromkeys(world.nouns)
    meanings |= {
        said: value for value in world.attributes[attribute] for said in world.words(attribute, value)
    }
    meanings |= {alias: meanings[meant] for alias, meant in world.aliases.items() if meant in meanings}
    meanings |= {world.plural(said): value for said, value in meanings.items()}
    if word.lower() not in meanings and word.lower() not in _PRONOUNS:
        raise GraphError(f"node {name!r}: {word!r} is not a {attribute} of this world")
    return meanings.get(word.lower())


def _relation(source: int, target: int, held: Mapping[str, Any], place: str) -> Edge:
    if isinstance(label := held.get(_RELATIONS["spatial"]), str):
        return Edge(source, target, "spatial", label)
    if isinstance(label := held.get(_RELATIONS["matching"]), str):
        return Edge(source, target, "matching", label)
    raise GraphError(f"{place} joins two objects, so it needs {' or '.join(map(repr, _RELATIONS.values()))}")
