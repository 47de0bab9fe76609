"""Benchmark of `match` against SciPy, POT and pygmtools, if installed, on the pairs in graphs/."""

import random
import time
import warnings
from collections.abc import Callable, Iterator
from importlib.util import find_spec
from pathlib import Path

import networkx as nx
import torch
from threadpoolctl import threadpool_limits

from mgn.datasets.networks import Network, NetworkPair, read_network_pair
from mgn.experiments.peers import PEERS, Assignment
from mgn.experiments.timing import Timing
from mgn.matching.graphs import match
from programs.errors import InputError

SHUFFLES = 3
_PATIENCE = 20  # CPU seconds on a pair, after which a solver gets no further shuffle
_QUICK_NODES = 500


def rows(data: Path | None, quick: bool) -> Iterator[Timing]:
    files = sorted(data.glob("graphs/*.json*")) if data else []
    pairs = {path.name.partition(".")[0]: pair for path in files if (pair := _with_truth(path))}
    warm_up = _karate()
    pairs = {name: pair for name, pair in pairs.items() if not quick or pair.target.n <= _QUICK_NODES}
    peers = [peer for peer in PEERS if find_spec(peer.package)]
    for solve in (_ours({}), *(peer.solve for peer in peers)):  # pays for imports and for compiling
        _measure(solve, warm_up, 1)
    shuffles = 1 if quick else SHUFFLES
    for name, pair in (pairs or {"karate club": warm_up}).items():
        rate, accuracy = _measure(_ours(pair.seeds), pair, shuffles)
        able = [peer for peer in peers if pair.source.n * pair.target.n <= peer.most_pairs and not pair.seeds]
        for peer in able:
            their_rate, theirs = _measure(peer.solve, pair, shuffles)
            yield Timing(f"align {name}", rate, "pairs/s", peer.name, their_rate, accuracy, theirs)
        if not able:
            yield Timing(f"align {name}", rate, "pairs/s", accuracy=accuracy)


def _with_truth(path: Path) -> NetworkPair | None:
    """Read a pair, or skip it with a warning. Networks of two species, say, have no true match to score."""
    try:
        return read_network_pair(path)
    except InputError as error:
        warnings.warn(f"{error}; it is left out", stacklevel=2)
        return None


def _ours(seeds: dict[int, int]) -> Callable[[nx.Graph, nx.Graph], Assignment]:
    return lambda source, target: match(source, target, seeds=list(seeds.items()), progress=False).assignment


def _measure(
    solve: Callable[[nx.Graph, nx.Graph], Assignment], pair: NetworkPair, shuffles: int
) -> tuple[float, float]:
    """Return pairs per CPU second on one thread, and the share of nodes matched to their true partner."""
    seconds, shares, threads = 0.0, [], torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
            for rng in map(random.Random, range(shuffles)):
                source, target = pair.source.shuffled(rng), pair.target.shuffled(rng)
                started = time.process_time()
                found = solve(source, target)
                seconds += time.process_time() - started
                shares.append(len(found.items() & pair.truth.items()) / len(pair.truth))
                if seconds > _PATIENCE:
                    break
    finally:
        torch.set_num_threads(threads)
    return len(shares) / max(seconds, 1e-6), sum(shares) / len(shares)


def _karate() -> NetworkPair:
    """Pair Zachary's karate club with a copy without every twentieth edge."""
    edges: list[list[float]] = [list(edge) for edge in nx.karate_club_graph().edges]
    fewer = [edge for number, edge in enumerate(edges, 1) if number % 20]
    return NetworkPair(Network(34, edges), Network(34, fewer), {}, {node: node for node in range(34)})
