"""Confidence, warnings, and graphs that overlap only in part."""

import random
from collections import Counter

import networkx as nx
import numpy as np
import pytest
from networkx.algorithms.isomorphism import GraphMatcher

import mgn
from mgn.matching.alignment import confidence
from tests.matching.samples import recovered, shuffled, thinned


def judged(result):
    """Each pair's confidence, and whether it is right."""
    right = [partner == ("copy", node) for node, partner in result.assignment.items()]
    return np.array(list(result.confidence.values())), np.array(right)


@pytest.mark.parametrize(
    "graph",
    [
        nx.les_miserables_graph(),
        nx.relaxed_caveman_graph(40, 8, 0.15, 0),
        nx.dual_barabasi_albert_graph(500, 1, 4, 0.5, 0),
        nx.random_geometric_graph(500, 0.07, seed=0),
    ],
    ids=["novel", "caves", "hubs and leaves", "geometric"],
)
def test_confidence_is_the_share_that_is_right(graph):
    result = mgn.match(graph, shuffled(thinned(graph, 0.1)), weight=None)
    chances, right = judged(result)
    assert result.warning is None and abs(chances.mean() - right.mean()) < 0.1
    assert right[chances >= 0.9].mean() > 0.95 and right[chances < 0.6].mean() < 0.7


@pytest.mark.parametrize(
    "draw",
    [
        lambda seed: nx.barabasi_albert_graph(300, 3, seed),
        lambda seed: nx.watts_strogatz_graph(300, 4, 0.1, seed),
        lambda seed: nx.random_geometric_graph(300, 0.1, seed=seed),
    ],
    ids=["hubs", "small world", "geometric"],
)
def test_unrelated_graphs_get_their_best_overlap_and_a_warning(draw):
    result = mgn.match(draw(0), draw(1))
    assert "unrelated" in result.warning and max(result.confidence.values()) < 0.6
    assert len(result.assignment) == 300 and result.score > 0.2


@pytest.mark.parametrize(
    ("pattern", "host"),
    [
        (nx.grid_2d_graph(5, 5), nx.grid_2d_graph(5, 5)),
        (nx.frucht_graph(), nx.frucht_graph()),
        (nx.balanced_tree(2, 3), nx.balanced_tree(2, 3)),
        (nx.path_graph(4), nx.lollipop_graph(4, 5)),
    ],
    ids=["grid", "regular without symmetry", "tree", "pattern"],
)
def test_an_exact_pair_is_as_sure_as_its_share_of_all_exact_matches(pattern, host):
    matches = list(GraphMatcher(host, pattern).subgraph_isomorphisms_iter())
    counts = Counter(pair for one in matches for pair in one.items())
    result = mgn.match(pattern, host)
    shares = {node: counts[partner, node] / len(matches) for node, partner in result.assignment.items()}
    assert result.exact and result.confidence == pytest.approx(shares)
    assert (result.warning is None) == (len(matches) == 1)


def test_a_pattern_that_fits_everywhere_has_no_sure_pair():
    result = mgn.match(nx.path_graph(8), nx.gnm_random_graph(300, 1200, 0))
    assert result.exact and max(result.confidence.values()) < 0.25 and "many ways" in result.warning


def test_seeds_settle_the_symmetry_of_a_noisy_grid():
    grid = nx.grid_2d_graph(20, 20)
    copy = shuffled(thinned(grid, 0.05))
    known = [(2, 5), *random.Random(0).sample(list(grid), 19)]
    free, seeded = (
        mgn.match(grid, copy, seeds={node: ("copy", node) for node in nodes}) for nodes in ([], known)
    )
    assert (
        free.edges_kept == copy.number_of_edges() and max(free.confidence.values()) <= 0.25 and free.warning
    )
    assert recovered(seeded) > 0.98 and seeded.warning is None and seeded.confidence[2, 5] == 1


def test_nodes_without_a_partner_stay_unmatched_unless_all_are_asked_for():
    graph = nx.powerlaw_cluster_graph(600, 8, 0.5, 0)
    order = random.Random(0).sample(list(graph), 600)
    source, target = graph.subgraph(order[:480]).copy(), shuffled(graph.subgraph(order[120:]).copy())
    result, complete = mgn.match(source, target), mgn.match(source, target, complete=True)
    right = judged(result)[1]
    assert right.mean() > 0.9 and right.sum() > 0.95 * 360 and result.warning is None
    assert len(result.unmatched_source) == len(result.unmatched_target) == 480 - len(right)
    assert len(complete.assignment) == 480 and complete.assignment.items() >= result.assignment.items()
    assert np.mean([complete.confidence[node] for node in order[:120]]) < 0.1


def test_seeds_do_not_raise_the_number_of_pairs_that_may_be_left_out():
    def left_out(seeds):
        right, partnered = np.repeat([[0.05, 0.99, 1], [0.1, 1, 1]], [500, 500, seeds], axis=1)
        matched, chances = right > 0, confidence.Chances(right, partnered, np.ones(len(right)))
        kept, _ = confidence.judged(matched, right == 1, chances, may_overlap=True, score=0.5)
        return np.count_nonzero(~kept)

    assert 0 < left_out(0) == left_out(1000) < 500


def test_twins_keep_their_partners_where_the_graphs_overlap_in_full():
    graph = nx.barabasi_albert_graph(400, 1, 0)
    graph.add_edges_from(nx.gnm_random_graph(100, 400, 0).edges)
    result = mgn.match(graph, shuffled(thinned(graph, 0.03)))
    assert len(result.assignment) == 400 and min(result.confidence.values()) < 0.3


def two_halves(nodes, joined):
    graph = nx.disjoint_union(*[nx.gnm_random_graph(nodes, 3 * nodes, 3)] * 2)
    graph.add_edges_from((node, node + nodes) for node in range(0, nodes * joined, 5))
    return graph


@pytest.mark.parametrize("joined", [False, True])
@pytest.mark.parametrize("nodes", [50, 300])
def test_noise_does_not_tell_two_like_halves_apart(nodes, joined):
    graph = two_halves(nodes, joined)
    for seed in range(3):
        result = mgn.match(thinned(graph, 0.05, seed), shuffled(thinned(graph, 0.05, seed + 10)))
        chances, _ = judged(result)
        assert 0.25 < chances.mean() <= 0.51 and "many ways" in result.warning


def test_like_parts_leave_the_rest_of_a_graph_sure():
    graph = nx.disjoint_union(nx.gnm_random_graph(300, 1200, 0), two_halves(80, joined=False))
    result = mgn.match(thinned(graph, 0.05), shuffled(thinned(graph, 0.05, 1)))
    rest, halves = (
        np.median([result.confidence.get(node, 0) for node in nodes])
        for nodes in (range(300), range(300, 460))
    )
    assert rest > 0.9 and 0.3 < halves <= 0.5


@pytest.mark.parametrize("graph", [nx.grid_2d_graph(12, 12), nx.grid_2d_graph(20, 20), nx.star_graph(60)])
def test_noisy_symmetric_graphs_are_not_called_unrelated(graph):
    result = mgn.match(thinned(graph, 0.05), shuffled(thinned(graph, 0.05, 1)))
    assert "many ways" in result.warning and np.median(judged(result)[0]) < 0.3


@pytest.mark.parametrize(
    ("graph", "seeds"),
    [(nx.path_graph(50), {}), (nx.path_graph(5), {}), (nx.cycle_graph(100), {0: 0})],
    ids=["even path", "odd path", "ring with one seed"],
)
def test_a_match_that_may_be_the_mirror_image_has_the_warning(graph, seeds):
    result = mgn.match(graph, graph, seeds=seeds)
    assert result.confidence[1] == 0.5 and "many ways" in result.warning


def test_seeds_do_not_hide_that_the_other_pairs_are_guesses():
    source, target = (nx.gnm_random_graph(150, 450, seed) for seed in (5, 6))
    result = mgn.match(source, target, seeds={node: node for node in range(80)})
    assert result.warning and sum(result.confidence.values()) < 80 + 0.25 * 70
    assert mgn.match(source, target, seeds={node: node for node in source}).warning is None


def test_two_seeds_settle_a_long_ring():
    ring = nx.cycle_graph(2000)
    result = mgn.match(ring, shuffled(ring), seeds={node: ("copy", node) for node in (0, 1)})
    assert recovered(result) == 1 and min(result.confidence.values()) == 1 and result.warning is None


def test_small_unrelated_graphs_seldom_pass_for_a_match():
    sources, targets = (
        [nx.gnm_random_graph(8, 10, first + seed) for seed in range(200)] for first in (1000, 2000)
    )
    assert sum(result.warning is None for result in mgn.match(sources, targets)) <= 10
