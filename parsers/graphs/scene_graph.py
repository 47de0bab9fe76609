"""Conversion between a `Scene` and its `Graph`."""

from collections import Counter
from collections.abc import Iterable
from itertools import permutations

from executor.scene import LIKELY, Label, Scene, SceneEdge, SceneError, SceneObject
from parsers.graphs.graph import OBJECT, Edge, Graph, Node

MAX_EDGES = 300_000  # about 290 of CLEVR's objects; each edge takes a kilobyte in the GIN


def scene_graph(scene: Scene) -> Graph:
    """Build a scene's graph, with a node for each object and for each of its attributes.

    Objects are joined by an edge for each spatial relation and each shared attribute.
    """
    _check_edges(scene)
    nodes: list[Node] = []
    edges: list[Edge] = []
    node_of = []
    for owner, item in enumerate(scene.objects):
        node_of.append(len(nodes))
        nodes.append(Node(OBJECT, OBJECT, owner, str(item), position=item.position))
        held: Iterable[tuple[str, str]] = item.attributes.items()
        if item.labels:
            held = [(label.attribute or "label", label.value) for label in item.holding]
        for attribute, value in held:
            edges.append(Edge(node_of[owner], len(nodes), "attribute", attribute))
            nodes.append(Node(attribute, value, owner, value))
    for relation, related in scene.relationships.items():
        for reference, subjects in enumerate(related):
            edges += [Edge(node_of[subject], node_of[reference], "spatial", relation) for subject in subjects]
    for subject, label, reference, probability in scene.edges:
        listed = label in scene.relationships and subject in scene.relationships[label][reference]
        if probability > LIKELY and not listed:
            edges.append(Edge(node_of[subject], node_of[reference], "spatial", label))
    for attribute, column in scene.columns.items():
        edges += [
            Edge(node_of[subject], node_of[reference], "matching", attribute)
            for subject, reference in permutations(range(len(column)), 2)
            if column[subject] == column[reference]
        ]
    return Graph(tuple(nodes), tuple(edges))


def _check_edges(scene: Scene) -> None:
    count = sum(len(others) for related in scene.relationships.values() for others in related)
    count += sum(n * (n - 1) for column in scene.columns.values() for n in Counter(column).values())
    if count > MAX_EDGES:
        raise SceneError(
            f"the graph of these {len(scene.objects):,} objects has {count:,} edges, "
            f"and at most {MAX_EDGES:,} are built; the default models answer without it"
        )


def graph_scene(graph: Graph, relations: Iterable[str]) -> Scene:
    """Convert a graph to a scene. The named ``relations`` become relationships, and the others edges."""
    attributes: list[dict[str, str]] = [{} for _ in graph.objects]
    labels: list[list[Label]] = [[] for _ in graph.objects]
    for node in graph.nodes:
        if node.kind == "label" or (
            node.kind != OBJECT and (labels[node.owner] or node.kind in attributes[node.owner])
        ):
            labels[node.owner].append(Label(node.label))
        elif node.kind != OBJECT:
            attributes[node.owner][node.kind] = node.label
    relationships: dict[str, list[list[int]]] = {name: [[] for _ in attributes] for name in relations}
    edges = []
    for edge in graph.edges:
        subject, reference = graph.nodes[edge.source].owner, graph.nodes[edge.target].owner
        if edge.kind == "spatial" and edge.label in relationships:
            relationships[edge.label][reference].append(subject)
        elif edge.kind == "spatial":
            edges.append(SceneEdge(subject, edge.label, reference))
    objects = [
        SceneObject(own, labels=tuple(more) or None) for own, more in zip(attributes, labels, strict=True)
    ]
    return Scene(tuple(objects), relationships, edges=tuple(edges))
