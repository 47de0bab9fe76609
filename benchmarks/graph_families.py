"""Generated pairs of graphs whose true correspondence is known: many families, disturbed in many ways."""

import itertools
import math
from functools import partial
from typing import NamedTuple

import networkx as nx
import numpy as np
from scipy.spatial import Delaunay, KDTree
from scipy.spatial.distance import cdist


class Pair(NamedTuple):
    source: nx.Graph
    target: nx.Graph
    truth: dict  # a source node that it lacks has no partner
    options: dict  # for `mgn.match`: seeds, or a prior


def _points(rng, n, dimensions=2):
    return np.random.default_rng(rng.getrandbits(32)).random((n, dimensions))


def triangulation(points):
    triangles = Delaunay(points).simplices.tolist()
    return nx.Graph(edge for a, b, c in triangles for edge in ((a, b), (b, c), (a, c)))


def uniform(rng, n):
    return nx.gnm_random_graph(
        n, round(n * min(rng.choice([1.2, 2, 3, 5, 10, 10 + 30 * (n < 300)]), n / 5)), rng
    )


def regular(rng, n):
    return nx.random_regular_graph(rng.choice([3, 4, 6]), n + n % 2 + 2, rng)


def hubs(rng, n):
    return nx.powerlaw_cluster_graph(n, rng.choice([2, 3, 5]), rng.choice([0, 0.3, 0.8]), rng)


def leafy(rng, n):
    """Degrees follow a power law, so that most nodes are leaves of a hub."""
    weights = [rng.paretovariate(rng.choice([1.2, 1.6])) for _ in range(n)]
    ends = rng.choices(range(n), [min(weight, n / 8) for weight in weights], k=n * rng.choice([3, 5, 10]))
    return nx.Graph((u, v) for u, v in zip(ends[::2], ends[1::2], strict=False) if u != v)


def duplication(rng, n):
    """A model of protein interactions."""
    return nx.duplication_divergence_graph(n, rng.choice([0.3, 0.45, 0.55]), rng)


def teams(rng, n):
    """Overlapping cliques, as of co-authors or protein complexes."""
    graph, members, rate = nx.empty_graph(1), [0], rng.choice([0.25, 0.5, 0.9])
    while len(graph) < n:
        team = [rng.choice(members)]
        near = [*team, *graph[team[0]]]
        for _ in range(min(1 + int(rng.expovariate(rate)), 2 + n // 8)):
            team.append(rng.choice([len(graph), len(graph), rng.choice(near), rng.choice(members)]))
            graph.add_node(team[-1])
        graph.add_edges_from(nx.complete_graph(set(team)).edges)
        members += team
    return graph


def households(rng, n):
    """Each node of a network with hubs becomes a group of twins."""
    base, rate = hubs(rng, max(n // 2, 6)), rng.choice([0.5, 0.9])
    base.remove_edges_from([edge for edge in base.edges if rng.random() < 0.6])
    members = {node: [(node, twin) for twin in range(1 + int(rng.expovariate(rate)))] for node in base}
    graph = nx.Graph((a, b) for u, v in base.edges for a in members[u] for b in members[v])
    for group in members.values():
        graph.add_edges_from(itertools.combinations(group, 2))
    return graph


def bipartite(rng, n):
    """People, and the things that they chose, of which some are popular."""
    things = range(n - max(n // rng.choice([2, 5]), 3), n)
    weights = [rng.paretovariate(1.5) for _ in things]
    counts = [1 + int(rng.expovariate(0.4)) for _ in range(things[0])]
    return nx.Graph(
        (person, thing)
        for person, count in enumerate(counts)
        for thing in rng.choices(things, weights, k=count)
    )


def communities(rng, n):
    sizes = [rng.randint(4, max(5, min(n // 3, 50)))]
    while sum(sizes) < n:
        sizes.append(rng.randint(4, max(5, min(n // 3, 50))))
    return nx.Graph(nx.random_partition_graph(sizes, rng.choice([0.2, 0.5]), 1.5 / n, rng).edges)


def small_world(rng, n):
    return nx.watts_strogatz_graph(
        n, rng.choice([4, 6, 10][: 1 + n // 12]), rng.choice([0.03, 0.1, 0.3]), rng
    )


def geometric(rng, n):
    points = _points(rng, n, rng.choice([2, 3]))
    nearest = KDTree(points).query(points, min(rng.choice([4, 6, 10]), n // 2))[1].tolist()
    return nx.Graph((node, other) for node, *others in nearest for other in others)


def mesh(rng, n):
    """Of scattered points, or of a jittered lattice, in which most nodes have six neighbours."""
    points = _points(rng, n)
    if rng.random() < 0.5:
        rows, columns = np.divmod(np.arange(n), math.isqrt(n))
        points = np.column_stack([columns + rows % 2 / 2, rows * 0.87]) + rng.choice([0.5, 0.7]) * points
    return triangulation(points)


def roads(rng, n):
    """The shortest spanning tree of scattered points, and some further short edges."""
    points = _points(rng, n)
    graph = triangulation(points)
    for u, v, held in graph.edges(data=True):
        held["length"] = math.dist(points[u], points[v]) * rng.uniform(1, 2)
    tree = nx.Graph(nx.minimum_spanning_tree(graph, "length").edges)
    others = sorted(nx.difference(graph, tree).edges, key=lambda edge: graph.edges[edge]["length"])[:n]
    tree.add_edges_from(rng.sample(others, min(len(others), round(n * rng.choice([0.15, 0.3, 0.5])))))
    return tree


def grid(rng, n):
    rows = max(2, round(math.sqrt(n) * rng.choice([1, 0.7])))
    return nx.grid_2d_graph(rows, max(2, n // rows))


def tree(rng, n):
    reach = rng.choice([3, n])
    return nx.Graph((node, rng.randrange(max(0, node - reach), node)) for node in range(1, n))


def mirrored(rng, n):
    """Two or three copies of a graph, as the sides of a body: apart or joined, alike or nearly so."""
    copies = rng.choice([2, 2, 2, 3])
    part = drawn(rng.choice(["uniform", "hubs", "teams", "geometric", "roads"]), rng, max(n // copies, 6))
    unlike, size = rng.choice([0, 0, 0, 0.03, 0.1]), len(part)
    graph = nx.Graph()
    for copy in range(copies):
        graph.add_edges_from(((copy, u), (copy, v)) for u, v in noisy(part, rng, unlike).edges)
    for node in rng.sample(range(size), round(size * rng.choice([0, 0.05, 0.3]))):
        graph.add_edges_from(itertools.combinations([(copy, node) for copy in range(copies)], 2))
    return graph


def distances(rng, n):
    """At most 60 points, and all their distances as weights."""
    points = _points(rng, n if n <= 60 else rng.randint(20, 60), rng.choice([2, 3, 10]))
    return nx.from_numpy_array(cdist(points, points))


FAMILIES = {
    family.__name__: family
    for family in (
        *(uniform, regular, hubs, leafy, duplication, teams, households, bipartite, communities),
        *(small_world, geometric, mesh, roads, grid, tree, mirrored, distances),
    )
}


def drawn(family, rng, n):
    return nx.convert_node_labels_to_integers(FAMILIES[family](rng, n))


def noisy(graph, rng, lost=0.0, added=0.0, uneven=False):
    """A shuffled copy without the share ``lost`` of the edges. Half of those ``added`` close a triangle.

    If the noise is ``uneven``, some nodes lose far more of their edges than others.
    """
    nodes, edges = rng.sample(list(graph), len(graph)), list(graph.edges(data=True))
    copy = type(graph)()
    copy.add_nodes_from((node, graph.nodes[node]) for node in nodes)
    risk = {node: lost / 2 * (rng.expovariate(1) if uneven else 1) for node in nodes}
    copy.add_edges_from(
        (u, v, held) for u, v, held in rng.sample(edges, len(edges)) if rng.random() >= risk[u] + risk[v]
    )
    for _ in range(round(added * len(edges))):
        u, middle, held = rng.choice(edges)
        v = rng.choice([*graph[middle], u] if rng.random() < 0.5 else nodes)
        if u != v:
            copy.add_edge(u, v, **held)
    return copy


def overlapping(graph, rng, share, nested=False, local=False):
    """Two induced subgraphs that share ``share`` of their nodes: scattered ones, or those of one region."""
    order = rng.sample(list(graph), len(graph))
    if local:
        distances = nx.single_source_shortest_path_length(graph.to_undirected(as_view=True), order[0])
        order.sort(key=lambda node: distances.get(node, len(graph)))
    size = len(order) if nested else round(len(order) / (2 - share))
    if nested:
        return graph.subgraph(order[: max(3, round(share * size))]), graph
    return graph.subgraph(order[:size]), graph.subgraph(order[-size:])


def _mark(graph, rng, marks):
    if "labels" in marks:
        count = rng.choice([2, 4, 20])
        nx.set_node_attributes(graph, {node: rng.randrange(count) for node in graph}, "label")
    if "features" in marks:
        nx.set_node_attributes(graph, {node: [rng.gauss() for _ in range(6)] for node in graph}, "x")
    if "edge labels" in marks:
        nx.set_edge_attributes(graph, {edge: int(rng.expovariate(0.3)) for edge in graph.edges}, "label")
    if "weights" in marks:
        nx.set_edge_attributes(graph, {edge: rng.lognormvariate(0, 1) for edge in graph.edges}, "weight")
    if "directed" in marks:
        edges = [(*rng.sample([u, v], 2), held) for u, v, held in graph.edges(data=True)]
        graph = nx.DiGraph(nx.create_empty_copy(graph))
        graph.add_edges_from(edges)
    return graph


def _blur(graph, rng, blur):
    for _, held in graph.nodes(data=True):
        if "x" in held:
            held["x"] = [value + rng.gauss(0, blur) for value in held["x"]]
    for *_, held in graph.edges(data=True):
        if "weight" in held:
            held["weight"] *= rng.lognormvariate(0, blur)


def _prior(source, target, truth, rng):
    """Some nodes' true partner among decoys that may score higher, or a full matrix. Some are only noise."""
    if len(source) < 400 and rng.random() < 0.4:
        lift = rng.choice([0, 0.5, 1.5, 3])
        return {(u, v): rng.gauss(lift * (truth.get(u) == v)) for u in source for v in target}
    known, nodes, prior = rng.choice([0, 0.2, 0.6, 0.95]), list(target), {}
    for node in rng.sample(list(source), max(1, round(len(source) * rng.choice([0.3, 1])))):
        prior |= {(node, rng.choice(nodes)): rng.random() for _ in range(rng.randint(1, 5))}
        if node in truth and rng.random() < known:
            prior[node, truth[node]] = 0.3 + rng.random()
    return prior


def _shared_nodes(source, target):
    return {node: node for node in source if node in target}


def _seeds(truth, rng, shares):
    return dict(rng.sample(list(truth.items()), round(len(truth) * rng.choice(shares))))


def _translate(graph):
    """Other edge labels, as of a knowledge graph in another language."""
    for *_, held in graph.edges(data=True):
        held["label"] = -1 - held["label"]


def random_pair(family, rng, n):
    """Two copies, two parts, a part and the whole, or two unrelated draws; a third carry more than edges."""
    chance = rng.choice([0.03, 0.03, 0.35])
    marks = [
        mark for mark in ("labels", "features", "edge labels", "weights", "directed") if rng.random() < chance
    ]
    unrelated = 3 if n > 16 else 18  # small graphs come in collections, where most pairs are unrelated
    relation = rng.choices(["copies", "parts", "nested", "unrelated"], [10, 6, 2, unrelated])[0]
    sides = [_mark(drawn(family, rng, n), rng, marks)] * 2
    if relation == "unrelated":
        sides[1] = _mark(drawn(family, rng, n), rng, marks)
    elif relation != "copies":
        share = rng.uniform(0.15, 0.9) if relation == "nested" else rng.uniform(0.4, 0.95)
        sides = overlapping(sides[0], rng, share, relation == "nested", rng.random() < 0.5)
    level = rng.choice(
        [0, 0.02, 0.05, 0.05, 0.1, 0.15, 0.25, 0.4] if relation == "copies" else [0, 0, 0, 0.03, 0.1, 0.25]
    )
    uneven = rng.random() < 0.3
    changes = rng.choice(
        [[(0, 0), (level, 0)], [(0, 0), (0, level)], [(level, 0)] * 2, [(0, 0), (level, level)]]
    )
    source, target = rng.sample(
        [noisy(g, rng, *change, uneven) for g, change in zip(sides, changes, strict=True)], 2
    )
    _blur(target, rng, rng.choice([0.02, 0.2, 0.7]))
    truth = {} if relation == "unrelated" else _shared_nodes(source, target)
    options = {}
    if rng.random() < (0.5 if "edge labels" in marks else 0.12):
        options["seeds"] = _seeds(truth, rng, [0.03, 0.1, 0.3])
        if "edge labels" in marks:
            _translate(target)
    elif rng.random() < 0.15:
        options["prior"] = _prior(source, target, truth, rng)
    return Pair(source, target, truth, options)


def knowledge(rng, n):
    """Two seeded knowledge graphs in different languages. Each knows some of the entities and the facts.

    An entity's type says which relations it has. A relation leads to a few popular entities, or to near ones.
    """
    n *= 3
    fame, count = [min(rng.paretovariate(1.2), n / 10) for _ in range(n)], 4 + math.isqrt(n)
    ranges = [rng.sample(range(n), max(3, round(n ** rng.uniform(0.3, 1)))) for _ in range(count)]
    sums = [list(itertools.accumulate(fame[node] for node in nodes)) for nodes in ranges]
    types = [[int(count * rng.random() ** 2) for _ in range(6)] for _ in range(8)]
    facts, rate, local = nx.DiGraph(), rng.choice([0.15, 0.25, 0.5]), rng.choice([0.2, 0.5])
    for head in range(n):
        for label in rng.choices(rng.choice(types), k=2 + int(rng.expovariate(rate))):
            if rng.random() < local:
                tail = (head + round(rng.gauss(0, 8))) % n
            else:
                tail = rng.choices(ranges[label], cum_weights=sums[label])[0]
            if tail != head:
                facts.add_edge(head, tail, label=label)
    lost, mislabelled = rng.choice([0.15, 0.3, 0.45, 0.6]), rng.choice([0, 0.1, 0.3])
    source, target = (
        noisy(side, rng, lost * rng.uniform(0.5, 1.2), uneven=rng.random() < 0.7)
        for side in overlapping(facts, rng, min(rng.uniform(0.65, 1.1), 1))
    )
    for *_, held in target.edges(data=True):
        if rng.random() < mislabelled:
            held["label"] = rng.choice(rng.choice(types))
    _translate(target)
    for side in (source, target):  # a list of facts names no other entity
        side.remove_nodes_from(list(nx.isolates(side)))
    truth = _shared_nodes(source, target)
    return Pair(source, target, truth, {"seeds": _seeds(truth, rng, [0.05, 0.2, 0.3, 0.4])})


def traffic(rng, n):
    """Two noisy counts of what flows between up to 400 places, as of synapses or messages."""
    n = n if n <= 400 else rng.randint(100, 400)
    numbers = np.random.default_rng(rng.getrandbits(32))
    reach, links, spread = rng.choice([0.1, 0.3]), rng.choice([4, 8, 16]), rng.choice([0.3, 0.7, 1.2])

    def rates():
        points = _points(rng, n, 3)
        odds = np.exp(-cdist(points, points) / reach) * np.outer(*numbers.lognormal(0, 0.7, (2, n)))
        np.fill_diagonal(odds, 0)
        linked = numbers.random((n, n)) < odds * min(links, n / 4) * n / odds.sum()
        return linked * numbers.lognormal(0.5, 1.2, (n, n))

    related, first = rng.random() < 0.85, rates()
    source, target = (
        noisy(
            nx.DiGraph(numbers.poisson(own * numbers.lognormal(0, spread, (n, n)))), rng, rng.uniform(0, 0.3)
        )
        for own in (first, first if related else rates())
    )
    return Pair(source, target, _shared_nodes(source, target) if related else {}, {})


def samples(rng, n):
    """Two samples of the members of a social network with hubs, cliques and twins, with all their ties."""
    graph = drawn(rng.choice(["teams", "teams", "households", "leafy", "duplication"]), rng, n)
    parts = overlapping(graph, rng, rng.uniform(0.5, 0.9))
    source, target = (noisy(part, rng, rng.choice([0, 0, 0, 0.05])) for part in parts)
    truth = _shared_nodes(source, target)
    return Pair(source, target, truth, {"seeds": _seeds(truth, rng, [0, 0, 0.05, 0.2])})


PAIRS = {family: partial(random_pair, family) for family in FAMILIES} | {
    family.__name__: family for family in (knowledge, traffic, samples)
}
