import random

import networkx as nx


def shuffled(graph, seed=0):
    """A copy whose node v is ("copy", v), in another order."""
    order = random.Random(seed).sample(list(graph), len(graph))
    copy = type(graph)()
    copy.add_nodes_from((("copy", node), graph.nodes[node]) for node in order)
    copy.add_edges_from((("copy", u), ("copy", v), held) for u, v, held in graph.edges(data=True))
    return copy


def thinned(graph, share, seed=0):
    copy = graph.copy()
    copy.remove_edges_from(random.Random(seed).sample(list(graph.edges), round(share * len(graph.edges))))
    return copy


def recovered(result):
    return sum(partner == ("copy", node) for node, partner in result.assignment.items()) / len(
        result.source_nodes
    )


def random_graph(rng, nodes, density, labels=1, directed=False):
    """With labels on nodes and edges."""
    graph = nx.gnp_random_graph(nodes, density, rng, directed)
    nx.set_node_attributes(graph, {node: rng.randrange(labels) for node in graph}, "label")
    nx.set_edge_attributes(graph, {edge: rng.randrange(labels) for edge in graph.edges}, "label")
    return graph
