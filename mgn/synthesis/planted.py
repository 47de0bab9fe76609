"""Pairs of random graphs whose true correspondence is known."""

import random
from typing import NamedTuple

import networkx as nx


class PlantedPair(NamedTuple):
    """Two graphs, and the true mapping from source nodes to target nodes."""

    source: nx.Graph
    target: nx.Graph
    truth: dict[int, int]


def planted_pair(
    rng: random.Random, nodes: int, noise: float = 0.0, extra: float = 0.0, labels: int = 4, degree: int = 6
) -> PlantedPair:
    """Generate a uniformly random graph and a shuffled, optionally noisy copy.

    Args:
        noise: the fraction of the copy's edges that are rewired at random.
        extra: the number of nodes added to the copy, as a fraction of ``nodes``. Each has ``degree`` edges.
    """
    source = nx.gnm_random_graph(nodes, nodes * degree // 2, seed=rng)
    nx.set_node_attributes(source, {node: rng.randrange(labels) for node in source}, "label")
    copy = source.copy()
    moved = rng.sample(list(copy.edges), round(noise * copy.number_of_edges()))
    copy.remove_edges_from(moved)
    while copy.number_of_edges() < source.number_of_edges():
        copy.add_edge(*rng.sample(range(nodes), 2))
    for node in range(nodes, nodes + round(extra * nodes)):
        copy.add_node(node, label=rng.randrange(labels))
        copy.add_edges_from((node, other) for other in rng.sample(range(node), min(degree, node)))

    names = rng.sample(range(len(copy)), len(copy))
    # Add nodes and edges in the order of their new names, so that the order does not leak the mapping.
    target = nx.Graph()
    target.add_nodes_from(sorted((names[node], held) for node, held in copy.nodes(data=True)))
    target.add_edges_from(sorted(sorted((names[u], names[v])) for u, v in copy.edges))
    return PlantedPair(source, target, dict(zip(source, names, strict=False)))
