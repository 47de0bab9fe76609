"""Keypoints, edit distances, planted patterns, priors, QAPLIB and large networks. Prints JSON lines.

    OMP_NUM_THREADS=1 python benchmarks/real_graphs.py $MGN_DATA [PART ...]

Each part runs in a process of its own, so that its peak memory is its own. Times are CPU seconds.
"""

import gzip
import itertools
import json
import random
import resource
import subprocess
import sys
import time
import warnings
from functools import partial
from pathlib import Path

import networkx as nx
import numpy as np
from scipy import sparse
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist

import mgn
from mgn.datasets.networks import Network
from mgn.experiments.peers import batched_rrwm, faq_from_starts, rrwm

RNG = random.Random("real graphs")


def read(name):
    return json.loads(gzip.decompress(Path(sys.argv[1], "graphs", f"{name}.json.gz").read_bytes()))


def timed(work):
    started = time.process_time()
    return work(), time.process_time() - started


def peak_memory():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024


def keypoints(record):
    """Nodes are named by their keypoint. An edge's length is our `edge_attr`, and RRWM's weight."""
    graph = nx.empty_graph(RNG.sample(record["keypoint"], record["n"]))
    for ends in record["edges"]:
        length = float(np.linalg.norm(np.subtract(*(record["points"][end] for end in ends))))
        graph.add_edge(*(record["keypoint"][end] for end in ends), edge_attr=[length], weight=length)
    return graph


def right(pairs, widths):
    solvers = {"mgn": lambda a, b: mgn.match(a, b, weight=None).assignment}
    solvers |= {f"rrwm {width}": partial(rrwm, width=width) for width in widths}
    graphs = [(keypoints(a), keypoints(b)) for a, b in pairs]
    hits = {
        name: [a == b for pair in graphs for a, b in solve(*pair).items()] for name, solve in solvers.items()
    }
    return {"pairs": len(pairs)} | {name: round(np.mean(found), 4) for name, found in hits.items()}


def house():
    frames = read("cmu_house")["graphs"]
    for gap in range(10, 101, 10):
        yield {"gap": gap, **right(list(zip(frames, frames[gap:], strict=False)), [])}


def willow():
    pairs = [
        (a, b) for a, b in itertools.combinations(read("willow")["graphs"], 2) if a["group"] == b["group"]
    ]
    yield right(RNG.sample(pairs, 600), [1, 0.1, 0.01])


def edits():
    """Each graph is built anew for each pair, and the time includes reading it. RRWM's does not."""
    molecules = read("ged_aids700nef")
    networks = [Network(one["n"], one["edges"], labels=one["labels"]) for one in molecules["graphs"]]
    truth = np.array(molecules["ged"])
    pairs = np.array(RNG.sample(np.argwhere(truth >= 0).tolist(), 4000))
    sources, targets = ([networks[number].shuffled(RNG) for number in side] for side in pairs.T)
    excess = np.array(mgn.edit_distance(sources, targets)) - truth[tuple(pairs.T)]
    first = sources[:1000], targets[:1000]
    mgn.match(sources[-50:], targets[-50:])
    work = {name: partial(getattr(mgn, name), *first) for name in ("edit_distance", "match")}
    rates = {name: 1000 / timed(one)[1] for name, one in (work | {"rrwm": batched_rrwm(*first)}).items()}
    yield {
        "pairs": len(pairs),
        "exact": np.mean(excess == 0),
        "below": int(np.sum(excess < 0)),
        "pairs a second": rates,
    }


def patterns():
    """Connected parts of 4 to 12 nodes, with all their edges or fewer, in hosts of six kinds."""
    hosts = [
        lambda n: nx.gnp_random_graph(n, RNG.choice([0.03, 0.1, 0.3, 0.5]), RNG),
        lambda n: nx.powerlaw_cluster_graph(n, RNG.choice([1, 2, 5]), 0.5, RNG),
        lambda n: nx.random_regular_graph(RNG.choice([4, 6, 10]), n, RNG),
        lambda n: nx.random_geometric_graph(n, 0.2, seed=RNG),
        lambda n: nx.grid_2d_graph(10, n // 10),
        lambda n: nx.gnp_random_graph(n, 0.05, RNG, directed=True),
    ]
    found, times = 0, []
    for make in hosts * 100:
        host, labels = make(RNG.choice([30, 100, 200])), RNG.choice([1, 1, 3])
        nx.set_node_attributes(host, {node: RNG.randrange(labels) for node in host}, "label")
        nodes = [RNG.choice(list(host))]
        for _ in range(RNG.randint(3, 11)):
            if near := sorted(nx.node_boundary(host.to_undirected(as_view=True), nodes)):
                nodes.append(RNG.choice(near))
        pattern, dropped = host.subgraph(nodes).copy(), RNG.choice([0, 0.2])
        pattern.remove_edges_from([edge for edge in pattern.edges if RNG.random() < dropped])
        result, seconds = timed(partial(mgn.match, pattern, host))
        image = result.assignment
        found += len(image) == len(pattern) and all(
            host.has_edge(image[u], image[v]) for u, v in pattern.edges
        )
        times.append(seconds)
    yield {"patterns": len(times), "found": found, "median": np.median(times), "slowest": max(times)}


def weighted_patterns():
    """Points in a field of 100 with all their distances, and some of them again, each moved by about 0.15."""
    rng = np.random.default_rng(0)
    for nodes, hosts in ((5, 25), (7, 25), (7, 100), (12, 200)):
        found = 0
        for _ in range(20):
            points = 100 * rng.random((hosts, 2))
            chosen = rng.permutation(hosts)[:nodes]
            moved = points[chosen] + rng.normal(0, 0.15, (nodes, 2))
            found += (mgn.match(cdist(moved, moved), cdist(points, points)).image == chosen).all()
        yield {"nodes": nodes, "in": hosts, "patterns": 20, "found": int(found)}


def species():
    """Proteins of rat and fly, which have no true match, with their BLAST scores as the prior."""
    pair = read("ppi_rat_fly")
    source, target = (Network(**pair[side]).shuffled(RNG) for side in ("source", "target"))
    prior = {(a, b): score for a, b, score in pair["prior"]}
    rows, columns = (np.unique(side, return_inverse=True)[1] for side in zip(*prior, strict=True))
    scores = sparse.coo_array((list(prior.values()), (rows, columns))).toarray()
    attainable = scores[linear_sum_assignment(scores, maximize=True)].sum()
    for weight in (1, 0):
        result, seconds = timed(
            partial(
                mgn.match, source, target, prior=prior, prior_weight=weight, complete=True, progress=False
            )
        )
        yield {
            "prior weight": weight,
            "edges kept": result.edges_kept / source.number_of_edges(),
            "S3": result.score,
            "similarity": sum(prior.get(pair, 0) for pair in result.assignment.items()) / attainable,
            "seconds": seconds,
            "peak MB": peak_memory(),
        }


def qaplib():
    solvers = {"mgn": lambda *problem: mgn.quadratic_assignment(*problem).fun, "faq": faq_from_starts}
    gaps, times = ({name: [] for name in solvers} for _ in range(2))
    mgn.quadratic_assignment(np.tri(5), np.tri(5))
    for instance in read("qaplib")["instances"]:
        problem = [np.array(instance[part], float) for part in ("flow", "distance")]
        for name, solve in solvers.items():
            cost, seconds = timed(partial(solve, *problem))
            gaps[name].append(cost / instance["best_known"] - 1)
            times[name].append(seconds)
    for name, own in gaps.items():
        measures = {"median gap": np.median(own), "mean gap": np.mean(own), "best known": own.count(0)}
        slower = int(np.sum(np.array(times[name]) > times["faq"]))
        yield {
            "solver": name,
            "instances": len(own),
            **measures,
            "seconds": sum(times[name]),
            "slower than faq": slower,
        }


def hubs():
    """Two independent draws have no true match; edges kept, beside pairing the nodes by degree."""
    first, second = (nx.barabasi_albert_graph(1000, 3, RNG) for _ in range(2))
    ranked = dict(zip(*(sorted(graph, key=graph.degree) for graph in (first, second)), strict=True))
    by_degree = sum(second.has_edge(ranked[u], ranked[v]) for u, v in first.edges)
    yield {"edges": len(first.edges), "mgn": mgn.match(first, second).edges_kept, "by degree": by_degree}


def recovered(source, target, truth):
    result, seconds = timed(partial(mgn.match, source, target, progress=False))
    share = len(result.assignment.items() & truth.items()) / len(truth)
    return {
        "right": share,
        "seconds": seconds,
        "peak MB": peak_memory(),
    }


def scale(make):
    """Two copies of a network, each without 5% of its edges. No seeds, no labels."""
    for nodes in (4_000, 10_000, 30_000, 100_000):
        edges = list(make(nodes).edges)
        copies = [
            Network(nodes, [edge for edge in edges if RNG.random() > 0.05]).shuffled(RNG) for _ in range(2)
        ]
        yield {
            "nodes": nodes,
            "edges": len(edges),
            **recovered(*copies, {node: node for node in range(nodes)}),
        }


def scale_hubs():
    return scale(lambda nodes: nx.powerlaw_cluster_graph(nodes, 4, 0.3, RNG))


def scale_small_world():
    return scale(lambda nodes: nx.watts_strogatz_graph(nodes, 6, 0.1, RNG))


PARTS = {
    part.__name__: part
    for part in (
        *(house, willow, edits, patterns, weighted_patterns, species, qaplib, hubs),
        *(scale_hubs, scale_small_world),
    )
}

if __name__ == "__main__":
    names = sys.argv[2:] or PARTS
    warnings.simplefilter("ignore")
    for name in names:
        if len(names) > 1:
            subprocess.run([sys.executable, *sys.argv[:2], name], check=True)
            continue
        mgn.match(nx.path_graph(40), nx.star_graph(39))  # pays for the imports
        for row in PARTS[name]():
            print(json.dumps({"part": name, **row}), flush=True)
