"""Other libraries' graph matchers as baselines, each given as much of two networkx graphs as it can use."""

from collections.abc import Callable, Hashable, Sequence
from functools import partial
from typing import NamedTuple

import networkx as nx
import numpy as np
from scipy.optimize import linear_sum_assignment, quadratic_assignment

Assignment = dict[Hashable, Hashable]


class Peer(NamedTuple):
    """Another library's graph matcher, with the package that it needs and its size limit."""

    name: str
    package: str
    solve: Callable[[nx.Graph, nx.Graph], Assignment]
    most_pairs: int  # node pairs; larger problems need far over five minutes, or more than a laptop's memory


def faq(source: nx.Graph, target: nx.Graph) -> Assignment:
    """Match with SciPy's FAQ solver.

    Labels enter as heavy edges to seed nodes, one for each label. Isolated nodes pad the smaller graph.
    """
    labels = _labels(source, target)
    count = max(own.max() for own in labels) + 1
    seeds = count if count > 1 else 0
    matrices = []
    for graph, own in zip((source, target), labels, strict=True):
        matrix, end = np.zeros((seeds + max(len(source), len(target)),) * 2), seeds + len(graph)
        matrix[seeds:end, seeds:end] = nx.to_numpy_array(graph)
        matrix[seeds:end, :seeds] = 10 * np.eye(count)[own, :seeds]
        matrices.append(matrix)
    options = {"maximize": True, "partial_match": np.tile(np.arange(seeds), (2, 1)).T}
    columns = quadratic_assignment(*matrices, options=options).col_ind[seeds:] - seeds
    names = list(target)
    return {node: names[column] for node, column in zip(source, columns, strict=False) if column < len(names)}


def gromov_wasserstein(source: nx.Graph, target: nx.Graph) -> Assignment:
    """Match adjacency matrices with POT's Gromov-Wasserstein solver, fused with any labels."""
    from ot import gromov

    ours, theirs = _labels(source, target)
    matrices = nx.to_numpy_array(source), nx.to_numpy_array(target)
    if (unlike := (ours[:, None] != theirs).astype(float)).any():
        return _rounded(gromov.fused_gromov_wasserstein(unlike, *matrices), source, target)
    return _rounded(gromov.gromov_wasserstein(*matrices), source, target)


def rrwm(source: nx.Graph, target: nx.Graph, width: float = 1.0) -> Assignment:
    """Match with pygmtools' reweighted random walks.

    Two edges have an affinity if their ends' labels agree: a Gaussian of ``width`` on their weights.
    """
    import pygmtools
    import torch

    ours, theirs = _labels(source, target)
    alike = torch.tensor(theirs[:, None] == ours).flatten().float()
    first, second = (torch.tensor(nx.to_numpy_array(graph)).float() for graph in (source, target))
    edges = [
        pygmtools.utils.dense_to_sparse(one / one.max(), backend="pytorch")[:2] for one in (first, second)
    ]
    sizes = torch.tensor([len(source)]), torch.tensor([len(target)])
    (ends, weights), (other_ends, other_weights) = ([part[None] for part in side] for side in edges)
    gaussian = partial(pygmtools.utils.gaussian_aff_fn, sigma=width, backend="pytorch")
    affinity = pygmtools.utils.build_aff_mat(
        None, weights, ends, None, other_weights, other_ends, sizes[0], None, sizes[1], None,
        edge_aff_fn=gaussian, backend="pytorch",
    )  # fmt: skip
    affinity[0].mul_(alike).mul_(alike[:, None]).diagonal().add_(alike * (not alike.all()))
    return _rounded(pygmtools.rrwm(affinity, *sizes, backend="pytorch")[0].numpy(), source, target)


def batched_rrwm(sources: Sequence[nx.Graph], targets: Sequence[nx.Graph]) -> Callable[[], object]:
    """Return a function that matches all pairs in one padded batch, so that conversion is not timed."""
    import pygmtools
    import torch

    numbers = {label: None for graph in (*sources, *targets) for _, label in graph.nodes(data="label")}
    codes = dict(zip(numbers, torch.eye(len(numbers)), strict=True))
    sides = []
    for graphs in (sources, targets):
        labels = [torch.stack([codes[label] for _, label in graph.nodes(data="label")]) for graph in graphs]
        matrices = [torch.tensor(nx.to_numpy_array(graph)).float() for graph in graphs]
        nodes, adjacency = (
            pygmtools.utils.build_batch(part, backend="pytorch") for part in (labels, matrices)
        )
        ends, weights, edges = pygmtools.utils.dense_to_sparse(adjacency, backend="pytorch")
        sides.append(((nodes, weights, ends), (torch.tensor(list(map(len, graphs))), edges)))
    (ours, our_sizes), (theirs, their_sizes) = sides

    def work() -> object:
        affinity = pygmtools.utils.build_aff_mat(*ours, *theirs, *our_sizes, *their_sizes, backend="pytorch")
        plans = pygmtools.rrwm(affinity, our_sizes[0], their_sizes[0], backend="pytorch")
        return pygmtools.hungarian(plans, our_sizes[0], their_sizes[0], backend="pytorch")

    return work


def faq_from_starts(flow: np.ndarray, distance: np.ndarray, starts: int = 20) -> float:
    """Return the least cost of a quadratic assignment that SciPy finds from random starts."""
    options = {"P0": "randomized", "rng": np.random.default_rng(0)}
    return min(float(quadratic_assignment(flow, distance, options=options).fun) for _ in range(starts))


PEERS = (
    Peer("SciPy's FAQ", "scipy", faq, 5_000_000),
    Peer("POT's Gromov-Wasserstein", "ot", gromov_wasserstein, 5_000_000),
    Peer("pygmtools' RRWM", "pygmtools", rrwm, 21_000),
)


def _labels(source: nx.Graph, target: nx.Graph) -> list[np.ndarray]:
    labels = [str(label) for graph in (source, target) for _, label in graph.nodes(data="label")]
    return np.split(np.unique(labels, return_inverse=True)[1], [len(source)])


def _rounded(plan: np.ndarray, source: nx.Graph, target: nx.Graph) -> Assignment:
    ours, theirs = list(source), list(target)
    rows, columns = linear_sum_assignment(plan, maximize=True)
    return {ours[row]: theirs[column] for row, column in zip(rows, columns, strict=True)}
