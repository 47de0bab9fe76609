"""A fitted matcher: consensus, and saving."""

import random

import networkx as nx
import pytest
import torch
from torch_geometric.nn import GATConv

import mgn
from mgn.matching.consensus import Links, agreement
from mgn.matching.matcher import _edges
from mgn.synthesis.planted import planted_pair
from tests.matching.samples import random_graph

RNG = random.Random(0)
SOURCES, TARGETS, TRUTHS = zip(*(planted_pair(RNG, 16, noise=0.1, degree=4) for _ in range(48)), strict=True)


def test_consensus_on_edge_lists_is_that_on_matrices():
    rng = random.Random(0)
    sources, targets = (
        [random_graph(rng, n, 0.4, directed=True) for n in sizes] for sizes in ((3, 5), (6, 4))
    )
    plan = torch.rand(10, 6, generator=torch.Generator().manual_seed(0))
    outgoing, _ = _edges(mgn.graph_pairs(sources, targets), 5, 6)
    matrices = torch.zeros(2, 6, 6)
    for matrix, graph in zip(matrices, targets, strict=True):
        matrix[: len(graph), : len(graph)] = torch.tensor(nx.to_numpy_array(graph))
    links = Links(outgoing.subjects, outgoing.references, matrices[outgoing.subjects // 5])
    torch.testing.assert_close(agreement(plan, outgoing), agreement(plan, links))


def test_consensus_matches_more_nodes():
    def right(rounds):
        torch.manual_seed(0)
        matcher = mgn.Matcher(mgn.GIN(32, 32), consensus_rounds=rounds)
        mgn.fit_matcher(matcher, SOURCES[:32], TARGETS[:32], TRUTHS[:32], steps=30, progress=False)
        results = mgn.match(SOURCES[32:], TARGETS[32:], matcher)
        return (
            sum(len(r.assignment.items() & t.items()) for r, t in zip(results, TRUTHS[32:], strict=True))
            / 256
        )

    assert right(3) > right(0) + 0.1


def own():
    return mgn.CustomEncoder(lambda features, width: GATConv(features, width, edge_dim=features), 32, 8)


@pytest.mark.parametrize("make", [lambda: mgn.GIN(32, 8, 3), lambda: mgn.GCN(32, 8), own])
def test_saved_and_loaded(make, tmp_path):
    matcher = mgn.Matcher(make(), capacity=float("inf"), iterations=4, consensus_rounds=2)
    matcher.save(tmp_path / "matcher")
    if make is own:
        with pytest.raises(mgn.InputError, match="give it as encoder="):
            mgn.Matcher.load(tmp_path / "matcher")
        with pytest.raises(mgn.InputError, match="an encoder like the one"):
            mgn.Matcher.load(tmp_path / "matcher", mgn.GIN(32, 8))
    loaded = mgn.Matcher.load(tmp_path / "matcher", own() if make is own else None)
    assert torch.equal(*(mgn.match(SOURCES[0], TARGETS[0], one).plan for one in (matcher, loaded)))


def test_consensus_without_edges():
    matcher = mgn.Matcher(mgn.GIN(1, 4), consensus_rounds=1)
    for source, target in [(nx.empty_graph(2), nx.path_graph(3)), (nx.path_graph(3), nx.Graph())]:
        assert mgn.match(source, target, matcher).plan.isfinite().all()
