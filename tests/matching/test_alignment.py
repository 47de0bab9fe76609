"""The untrained solver, on graphs that are not copies of each other."""

import itertools
import json
import random

import networkx as nx
import numpy as np
import pytest
import torch
from networkx.algorithms.isomorphism import DiGraphMatcher, GraphMatcher
from scipy.spatial import Delaunay
from scipy.spatial.distance import cdist

import mgn
from mgn.datasets.networks import read_network_pair
from mgn.matching.alignment import approximate, plain, relaxation, sampling
from mgn.matching.alignment.batches import batch_of
from mgn.matching.alignment.crossover import crossed
from mgn.matching.alignment.likelihood import Model
from mgn.matching.alignment.problem import pose
from mgn.matching.conversion import Keys, attributed
from tests.matching.samples import random_graph, recovered, shuffled, thinned


@pytest.fixture
def sparse_path(monkeypatch):
    for module in ("graphs", "alignment.solver", "alignment.approximate"):
        monkeypatch.setattr(f"mgn.matching.{module}.DENSE_PAIRS", 0)


def problem_of(source, target):
    graphs = [attributed(graph, Keys()) for graph in (source, target)]
    return pose(*graphs, batch_of([graphs]).classes(np.zeros((0, 2), int)))


@pytest.mark.parametrize(
    ("sizes", "density", "labels", "directed"),
    [
        ((70, 70), 0.06, 1, False),
        ((70, 90), 0.06, 2, True),
        ((30, 20), 0.6, 1, False),
        ((20, 20), 0.5, 2, True),
    ],
)
def test_the_fast_relaxation_is_the_plain_one(sizes, density, labels, directed):
    rng = random.Random(0)
    graphs = [random_graph(rng, nodes, density, labels, directed) for nodes in sizes]
    for graph in graphs if directed else ():
        nx.set_node_attributes(graph, {node: [rng.random()] for node in graph}, "x")
    problem = problem_of(*graphs)
    fast = torch.from_numpy(relaxation.relax(problem, steps=5))
    torch.testing.assert_close(fast, plain.relax(problem, steps=5), atol=2e-4, rtol=1e-3)
    assert fast.max() > 3 / max(sizes)


@pytest.mark.parametrize("directed", [False, True])
def test_a_cold_walk_only_gains_and_its_likelihood_is_the_count_of_edges(directed):
    rng = random.Random(0)
    source, target = random_graph(rng, 25, 0.2, 1, directed), random_graph(rng, 30, 0.2, 1, directed)
    problem, nodes = problem_of(source, target), np.arange(25, dtype=np.int32)
    model = Model(4 * problem.likeness, 1.0, 0.5, np.full(25, -0.25), problem.prior, 4.0)
    candidates = np.tile(np.arange(30, dtype=np.int32), (25, 1))
    images = sampling.walk(*problem[:2], model, nodes.copy(), nodes, candidates, np.zeros(20), 2, 0)

    def by_hand(image):
        ours, theirs = source.subgraph(nodes[image >= 0]), target.subgraph(image)
        kept = sum(target.has_edge(image[u], image[v]) for u, v in ours.edges)
        assert len(ours) == len(theirs)
        return 4 * kept - ours.number_of_edges() - 0.5 * theirs.number_of_edges() - 0.25 * len(ours)

    values = list(map(by_hand, images))
    assert values == sorted(values) and values[0] < values[-1] and (images < 0).any()
    assert [sampling.log_likelihood(*problem[:2], model, image) for image in images] == values


def test_crossing_takes_the_right_half_of_each_parent():
    graph = nx.disjoint_union(nx.path_graph(6), nx.path_graph(7))
    problem, truth = problem_of(graph, graph), np.arange(13, dtype=np.int32)
    first, second = truth.copy(), truth.copy()
    first[:6], second[6:] = [3, 0, 4, 1, 5, 2], [9, 6, 10, 7, 11, 8, 12]
    model = Model(problem.likeness, 0.0, 0.0, np.zeros(13), problem.prior, 1.0)
    assert crossed(*problem[:2], model, first, second).tolist() == truth.tolist()


def mesh(nodes):
    triangles = Delaunay(np.random.default_rng(0).random((nodes, 2))).simplices.tolist()
    return nx.Graph(edge for a, b, c in triangles for edge in ((a, b), (b, c), (a, c)))


@pytest.mark.parametrize(
    "graph", [mesh(1500), nx.watts_strogatz_graph(1500, 6, 0.1, 0)], ids=["mesh", "small world"]
)
def test_graphs_without_hubs_are_grown(graph, sparse_path):
    source, target = thinned(graph, 0.06), shuffled(thinned(graph, 0.06, 1))
    assert recovered(mgn.match(source, target)) > 0.95


@pytest.mark.parametrize(("nodes", "hosts"), [(7, 25), (6, 80)])
def test_a_pattern_is_found_by_its_noisy_distances(nodes, hosts):
    rng = np.random.default_rng(0)
    for _ in range(4):
        points, chosen = 100 * rng.random((hosts, 2)), rng.permutation(hosts)[:nodes]
        moved = points[chosen] + rng.normal(0, 0.15, (nodes, 2))
        result = mgn.match(cdist(moved, moved), cdist(points, points))
        # Weights are rounded to 256 values, so a point may be taken for one right beside it.
        assert np.linalg.norm(points[result.image] - points[chosen], axis=1).max() < 1.5
        assert result.warning is None
    back = mgn.match(cdist(points, points), cdist(moved, moved)).assignment
    assert len(back) == nodes and all(np.linalg.norm(points[a] - moved[b]) < 2 for a, b in back.items())


def test_the_result_does_not_depend_on_the_threads(monkeypatch):
    graph, rng = nx.powerlaw_cluster_graph(300, 2, 0.3, 0), random.Random(0)
    small = [random_graph(rng, 9, 0.3, 2) for _ in range(140)]
    flow, distance = np.random.default_rng(0).random((2, 25, 25))
    monkeypatch.setattr("mgn.matching.alignment.search._THREADED_LINKS", 0)
    monkeypatch.setattr("mgn.matching.quadratic._THREADED_WORK", 0)

    def results(threads):
        monkeypatch.setattr("mgn.matching.alignment.parallel.thread_count", lambda: threads)
        matches = mgn.match([graph, *small[:70]], [shuffled(thinned(graph, 0.2)), *small[70:]])
        return [(one.assignment, one.confidence) for one in matches], mgn.quadratic_assignment(
            flow, distance
        ).fun

    assert results(1) == results(3)


@pytest.mark.filterwarnings("ignore:.*label")
def test_a_list_gives_what_its_pairs_give_alone():
    rng = random.Random(0)
    sources, targets = (
        [
            random_graph(rng, rng.choice([0, 1, 5, 8, 12]), 0.3, rng.choice([1, 2]), rng.random() < 0.3)
            for _ in range(60)
        ]
        for _ in range(2)
    )
    seeds = [
        {0: 0} if len(a) and len(b) and rng.random() < 0.2 else {}
        for a, b in zip(sources, targets, strict=True)
    ]
    for source, target, known, listed in zip(
        sources, targets, seeds, mgn.match(sources, targets, seeds=seeds), strict=True
    ):
        alone = mgn.match(source, target, seeds=known)
        assert (listed.assignment, listed.exact, listed.warning) == (
            alone.assignment,
            alone.exact,
            alone.warning,
        )
        assert listed.score == pytest.approx(alone.score)
        assert listed.confidence == pytest.approx(alone.confidence, abs=1e-4)
        torch.testing.assert_close((listed.plan, listed.joint), (alone.plan, alone.joint))


@pytest.mark.parametrize("directed", [False, True])
def test_small_pairs_keep_as_many_edges_as_brute_force(directed):
    rng = random.Random(0)
    sources, targets = (
        [nx.gnp_random_graph(nodes, 0.5, rng, directed) for _ in range(15)] for nodes in (5, 6)
    )
    for source, target, result in zip(sources, targets, mgn.match(sources, targets), strict=True):
        images = itertools.permutations(target, len(source))
        assert result.edges_kept == max(
            sum(target.has_edge(image[u], image[v]) for u, v in source.edges) for image in images
        )


@pytest.mark.parametrize(
    ("graph", "noise"),
    [
        (nx.powerlaw_cluster_graph(400, 4, 0.3, 0), 0.1),
        (nx.gnm_random_graph(300, 1500, 0), 0.08),
        (nx.gnm_random_graph(300, 1500, 0, directed=True), 0.08),
        (nx.random_partition_graph([15, 25, 35, 45, 55], 0.6, 0.02, 0), 0.1),
    ],
    ids=["hubs", "uniform", "directed", "groups"],
)
def test_two_noisy_copies_without_labels(graph, noise):
    assert recovered(mgn.match(thinned(graph, noise), shuffled(thinned(graph, noise, 1)))) > 0.95


@pytest.mark.parametrize(("noise", "unit"), [(0, 1), (0.05, 1), (0, 2), (0.05, 2.54), (0.05, 1000)])
def test_weights_alone_decide(noise, unit):
    rng = np.random.default_rng(0)
    weights, order = np.triu(rng.random((20, 20)), 1), rng.permutation(20)
    other = unit * np.triu(weights + noise * rng.standard_normal((20, 20)), 1)
    graphs = [
        nx.from_numpy_array(one) for one in (weights + weights.T, (other + other.T)[np.ix_(order, order)])
    ]
    assert mgn.match(*graphs).assignment == dict(enumerate(order.argsort()))
    assert mgn.match(*graphs, weight=None).assignment != dict(enumerate(order.argsort()))


def test_points_match_by_their_edges_lengths_at_another_scale():
    rng = np.random.default_rng(0)
    points = rng.random((15, 2))

    def graph(places):
        return nx.Graph(
            (u, v, {"edge_attr": [np.linalg.norm(places[u] - places[v])]})
            for u, v in nx.complete_graph(15).edges
        )

    assert (
        recovered(mgn.match(graph(points), shuffled(graph(3 * points + 0.02 * rng.standard_normal((15, 2))))))
        == 1
    )


@pytest.mark.parametrize("directed", [False, True])
def test_exact_is_what_vf2_finds(directed):
    rng, verdicts = random.Random(0), set()
    for _ in range(40):
        labels = rng.choice([1, 2])
        pattern, host = (
            random_graph(rng, 5, 0.5, labels, directed),
            random_graph(rng, 14, 0.3, labels, directed),
        )
        vf2 = (DiGraphMatcher if directed else GraphMatcher)(host, pattern, dict.__eq__, dict.__eq__)
        result = mgn.match(pattern, host)
        assert result.exact == vf2.subgraph_is_monomorphic()
        assert (result.exact and result.score == 1) == vf2.subgraph_is_isomorphic()
        image = result.assignment
        assert result.edges_kept == sum(host.has_edge(image.get(u), image.get(v)) for u, v in pattern.edges)
        verdicts.add(result.exact)
    assert verdicts == {True, False}


def test_a_path_is_found_in_a_tree():
    image = mgn.match(nx.path_graph(4), nx.Graph([(0, 1), (1, 2), (1, 3), (3, 4)])).assignment
    assert list(image.values()) in ([0, 1, 3, 4], [2, 1, 3, 4], [4, 3, 1, 0], [4, 3, 1, 2])


def test_the_score_counts_edges_on_both_sides():
    result = mgn.match(nx.cycle_graph(4), nx.star_graph(3))
    assert (result.edges_kept, result.score, result.exact) == (2, 2 / (4 + 3 - 2), False)


def test_seeds_are_kept_and_settle_a_symmetry():
    ring = nx.cycle_graph(12)
    for seeds in ({0: 5, 1: 4}, [(0, 5), (1, 4), (1, 4)], np.array([[0, 5], [1, 4]])):
        assert mgn.match(ring, ring, seeds=seeds).assignment == {node: (5 - node) % 12 for node in ring}
    first, second = mgn.match(ring, [ring, ring], seeds=[{0: 3, 1: 9}, {}])
    assert first.assignment.items() >= {(0, 3), (1, 9)} and not first.exact and second.exact


@pytest.mark.parametrize(
    ("seeds", "cause"),
    [({9: 0}, "source node 9 is not in"), ({0: 1, 1: 1}, "target node 1 has two"), ([0, 1], "list of pairs")],
)
def test_bad_seeds(seeds, cause):
    with pytest.raises(mgn.InputError, match=cause):
        mgn.match(nx.path_graph(3), nx.path_graph(3), seeds=seeds)


def test_the_sparse_path_spreads_from_seeds(sparse_path):
    graph = nx.random_regular_graph(8, 1500, 0)  # whose nodes all look alike
    source, target = thinned(graph, 0.15), shuffled(thinned(graph, 0.15, 1))
    result = mgn.match(source, target, seeds={node: ("copy", node) for node in range(100)})
    assert recovered(result) > 0.97 and recovered(mgn.match(source, target)) < 0.5
    assert result.plan.is_sparse and result.plan.to_dense().sum(0).max() < 1.001
    assert np.mean(list(result.confidence.values())) > 0.9
    written = json.loads(json.dumps(result.to_json()))["plan"]
    assert torch.equal(torch.tensor(written["values"]), result.plan.values())


def test_edge_labels_of_two_languages_are_learned():
    """Ten stars, whose leaves only the edges' labels tell apart. The first five are given."""
    source = nx.DiGraph((star, (star, leaf), {"label": leaf}) for star in range(10) for leaf in range(6))
    target = shuffled(source)
    for *_, held in target.edges(data=True):
        held["label"] = "abcdef"[held["label"]]
    given = [*range(10), *((star, leaf) for star in range(5) for leaf in range(6))]
    with pytest.warns(UserWarning, match="share no edge label"):
        assert recovered(mgn.match(source, target, seeds={node: ("copy", node) for node in given})) == 1


@pytest.mark.filterwarnings("ignore:.*label")
@pytest.mark.parametrize("path", ["dense", "sparse"])
def test_any_two_graphs_get_a_sound_result(path, request):
    if path == "sparse":
        request.getfixturevalue("sparse_path")
    rng = random.Random(0)
    for _ in range(80):
        labels, marks = rng.choice([1, 3]), rng.sample(["weight", "edge_attr", "x"], rng.randrange(3))
        graphs = []
        for _ in range(2):
            plain_graph = random_graph(
                rng, rng.choice([1, 2, 6, 24]), rng.choice([0, 0.2, 1]), labels, rng.random() < 0.4
            )
            graph = (nx.MultiDiGraph if plain_graph.is_directed() else nx.MultiGraph)(plain_graph)
            graph.add_edges_from([rng.choices(list(graph), k=2) for _ in range(rng.choice([0, 3]))], label=0)
            for mark in marks:
                for *_, held in graph.nodes(data=True) if mark == "x" else graph.edges(data=True):
                    held[mark] = rng.choice([0, -2, 1e20, rng.random()])
            graphs.append(graph)
        result = mgn.match(*graphs)
        plan = result.plan.to_dense()
        assert len(set(result.assignment.values())) == len(result.assignment) > 0
        assert plan.min() >= 0 and max(plan.sum(0).max(), plan.sum(1).max()) < 1.001
        assert 0 <= result.score <= 1 and result.joint.isfinite().all()


@pytest.mark.parametrize(("name", "least"), [("highschool_80", 0.99), ("celegans_herm", 0.72)])
def test_real_networks(data, name, least):
    source, target, _, truth = read_network_pair(data / f"graphs/{name}.json.gz")
    found = mgn.match(source.shuffled(random.Random(0)), target.shuffled(random.Random(1))).assignment
    assert len(found.items() & truth.items()) >= least * len(truth)


def test_relaxation_steps_in_where_graphs_are_too_dense_to_grow(monkeypatch):
    graph = nx.gnp_random_graph(400, 0.5, 0)
    source, target = thinned(graph, 0.04), shuffled(thinned(graph, 0.04, 1))
    assert recovered(mgn.match(source, target)) > 0.99
    monkeypatch.setattr(approximate, "DENSE_PAIRS", 0)
    assert recovered(mgn.match(source, target)) < 0.5


def test_labels_that_are_names_get_a_warning_though_some_are_shared():
    graph, other = nx.karate_club_graph(), nx.karate_club_graph()
    for side, prefix in ((graph, "a"), (other, "b")):
        nx.set_node_attributes(side, {node: f"{prefix}{node}" for node in range(33)}, "label")
    with pytest.warns(UserWarning, match="share no node label"):
        assert len(mgn.match(graph, other).assignment) == 34
    graph.nodes[0]["label"] = "b0"
    with pytest.warns(UserWarning, match="only 2 of 34 nodes can match"):
        mgn.match(graph, other)
