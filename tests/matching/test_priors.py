import networkx as nx
import numpy as np
import pytest
import torch
from scipy import sparse
from scipy.optimize import linear_sum_assignment

import mgn
from tests.matching.samples import recovered, shuffled, thinned


def test_without_edges_it_is_nearly_the_linear_assignment():
    prior = np.random.default_rng(0).random((12, 15))
    result = mgn.match(nx.empty_graph(12), nx.empty_graph(15), prior=prior)
    best = prior[linear_sum_assignment(prior, maximize=True)].sum()
    assert prior[range(12), result.image].sum() > 0.97 * best


def test_it_chooses_among_exact_matches_in_any_form_and_on_any_scale():
    ring, turned = nx.cycle_graph(30), {node: (node + 7) % 30 for node in range(30)}
    matrix = np.zeros((30, 30))
    matrix[[0, 1, 2], [7, 8, 9]] = 1, 2, 3
    pairs = {(0, 7): 1e-9, (1, 8): 2e-9, (2, 9): 3e-9}
    tensor = torch.tensor(matrix)
    for prior in (
        pairs,
        matrix,
        1e6 * matrix - 5e7,
        sparse.coo_matrix(matrix),
        tensor,
        tensor.to_sparse(),
        matrix.tolist(),
    ):
        result = mgn.match(ring, ring, prior=prior)
        assert result.exact and result.assignment == turned
    first, second = mgn.match(ring, [ring, ring], prior=[None, pairs])
    assert first.assignment != turned == second.assignment


def test_a_noisy_prior_rescues_a_match_that_the_edges_cannot_make():
    graph, rng = nx.random_regular_graph(4, 300, 0), np.random.default_rng(0)
    source, target = thinned(graph, 0.25), shuffled(thinned(graph, 0.25, 1))
    prior = {
        (node, ("copy", int(other))): rng.random() for node in graph for other in [node, *rng.choice(300, 5)]
    }
    assert (
        recovered(mgn.match(source, target)) < 0.3 and recovered(mgn.match(source, target, prior=prior)) > 0.9
    )


def test_the_weight_decides_between_the_prior_and_the_edges():
    graph = nx.gnm_random_graph(60, 240, 0)
    wrong = {(node, ("copy", (node + 1) % 60)): 1 for node in graph}
    light, heavy = (mgn.match(graph, shuffled(graph), prior=wrong, prior_weight=weight) for weight in (1, 50))
    assert recovered(light) == 1 and heavy.assignment.items() == wrong.keys()


@pytest.mark.parametrize("graph", [nx.grid_2d_graph(12, 12), nx.cycle_graph(100), nx.star_graph(60)])
def test_noise_breaks_no_symmetry_and_a_true_prior_does(graph):
    """Each leaf of the star has only its own entry to go by."""
    noise = np.random.default_rng(0).random((len(graph),) * 2)
    misled, guided = (mgn.match(graph, graph, prior=noise + lift * np.eye(len(graph))) for lift in (0, 2))
    assert misled.exact and np.median([*misled.confidence.values()]) < 0.3 and "many ways" in misled.warning
    assert guided.assignment == {node: node for node in graph}
    assert np.median([*guided.confidence.values()]) > 0.9 and guided.warning is None


def test_a_prior_does_not_settle_twins_that_it_likes_equally():
    star, prior = nx.star_graph(60), np.eye(61)
    prior[1:5, 1:5] = 1
    confidence = mgn.match(star, star, prior=prior).confidence
    assert max(confidence[leaf] for leaf in range(1, 5)) < 0.4 and confidence[5] > 0.8


def test_a_weak_prior_only_chooses_among_exact_matches():
    tree, ring, rng = nx.random_labeled_tree(300, seed=0), nx.cycle_graph(100), np.random.default_rng(0)
    result = mgn.match(tree, tree, prior=rng.random((300, 300)) + 0.1 * np.eye(300))
    sure = [node == result.assignment[node] for node, chance in result.confidence.items() if chance >= 0.9]
    assert result.exact and len(sure) > 200 and np.mean(sure) > 0.98
    assert mgn.match(ring, ring, prior={(u, int(v)): 1 for u in ring for v in rng.choice(100, 3)}).exact


@pytest.mark.parametrize("dense", [False, True])
def test_similarities_may_span_all_floats(dense):
    ring = nx.cycle_graph(40)
    matrix = np.where(np.eye(40), 1.7e308, -1.7e308)
    prior = matrix if dense else {(u, v): matrix[u, v] for u in ring for v in (u, (u + 5) % 40)}
    assert mgn.match(ring, ring, prior=prior).assignment == {node: node for node in ring}


def test_pairs_outside_the_graphs_are_ignored_with_a_warning():
    with pytest.warns(UserWarning, match="1 of the prior's 2 pairs"):
        assert (
            mgn.match(nx.path_graph(2), nx.Graph(["ab"]), prior={(0, "b"): 1, (5, "a"): 9}).assignment[0]
            == "b"
        )


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"prior": {0: "a"}}, "must be a pair"),
        ({"prior": {("a", 0): 1}}, "source node first"),
        ({"prior": {(7, "z"): 1}}, "no pair of the prior"),
        ({"prior": {(0, "a"): "high"}}, "one number"),
        ({"prior": {(0, "a"): np.nan}}, "NaN"),
        ({"prior": np.ones((2, 3))}, r"3 and 2 nodes, but the prior is \[2, 3\]"),
        ({"prior": "blast.tsv"}, "a dict from pairs"),
        ({"prior": np.eye(3, 2), "prior_weight": -1}, "from 0 to"),
        ({"prior": np.eye(3, 2), "prior_weight": None}, "a number from 0 to"),
        ({"prior": [[1, 2], [3], [4, 5]]}, "of one length"),
        ({"prior": np.eye(3, 2), "matcher": mgn.Matcher(mgn.GIN(1, 2))}, "takes no prior"),
    ],
)
def test_bad_priors(options, cause):
    with pytest.raises(mgn.InputError, match=cause):
        mgn.match(nx.path_graph(3), nx.Graph(["ab"]), **options)
