"""Pairs of random graphs whose true correspondence is known."""

import random
from typing import NamedTuple

import networkx as nx


class Planted(NamedTuple):
    source: nx.Graph
    target: nx.Graph
    truth: dict[int, int]


def planted_pair(
    rng: random.Random, nodes: int, noise: float = 0.0, extra: float = 0.0, labels: int = 4, degree: int = 6
) -> Planted:
    """A uniformly random graph, and a shuffled copy.

    Args:
        noise: the share of the copy's edges that are moved to random places.
        extra: how many nodes the copy gains, as a share of ``nodes``. Each brings ``degree`` edges.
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
    # Nodes and edges are added in the order of their new names, which gives nothing away.
    target = nx.Graph()
    target.add_nodes_from(sorted((names[node], held) for node, held in copy.nodes(data=True)))
    target.add_edges_from(sorted(sorted((names[u], names[v])) for u, v in copy.edges))
    return Planted(source, target, dict(zip(source, names, strict=False)))
