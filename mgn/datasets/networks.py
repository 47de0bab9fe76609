"""Pairs of networks whose true correspondence is known, as JSON."""

import random
from typing import NamedTuple

import msgspec
import networkx as nx

from mgn.io.decoding import decode_json, open_text
from mgn.io.output import PathLike
from programs.errors import InputError


class Network(msgspec.Struct):
    """One network as it is stored in the JSON file."""

    n: int
    edges: list[list[float]]  # two nodes, and perhaps a weight
    directed: bool = False
    labels: list[int | str] | None = None
    features: list[list[float]] | None = None
    edge_labels: list[int | str] | None = None

    def shuffled(self, rng: random.Random) -> nx.Graph:
        """Build a networkx graph whose nodes keep their numbers as names but are in random order."""
        parallel = self.edge_labels is not None
        kind = getattr(nx, f"{'Multi' * parallel}{'Di' * self.directed}Graph")
        graph = nx.empty_graph(rng.sample(range(self.n), self.n), kind)
        for key, values in (("label", self.labels), ("x", self.features)):
            nx.set_node_attributes(graph, dict(enumerate(values or ())), key)
        for number, (tail, head, *weight) in enumerate(self.edges):
            label = {"label": self.edge_labels[number]} if self.edge_labels else {}
            graph.add_edge(int(tail), int(head), **dict(zip(["weight"], weight, strict=False)), **label)
        return graph


class _Pair(msgspec.Struct):
    source: Network | None = None
    target: Network | None = None
    truth: list[tuple[int, int]] = []
    seeds: list[tuple[int, int]] = []


class NetworkPair(NamedTuple):
    """Two networks with their seeds and their true correspondence."""

    source: Network
    target: Network
    seeds: dict[int, int]
    truth: dict[int, int]  # without the seeds


def read_network_pair(path: PathLike) -> NetworkPair | None:
    """Read a pair of networks, or return None if the JSON object holds something else."""
    with open_text(path) as text:
        pair = decode_json(text.read(), _Pair)
        if pair.source is None or pair.target is None:
            return None
        for network in (pair.source, pair.target):
            if any(len(edge) < 2 for edge in network.edges) or len(
                network.edge_labels or network.edges
            ) != len(network.edges):
                raise InputError("each edge needs two nodes, and a label if any has one")
        seeds = dict(pair.seeds)
        if not (truth := {node: partner for node, partner in pair.truth if node not in seeds}):
            raise InputError("its truth has no pair that is not a seed")
    return NetworkPair(pair.source, pair.target, seeds, truth)
