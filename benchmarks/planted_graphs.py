"""How much of a planted permutation comes back, beside SciPy's FAQ and pygmtools' RRWM. Prints JSON lines.

All three are told the node labels. Run it with OMP_NUM_THREADS=1; times are CPU seconds for one pair.
"""

import json
import random
import time

import networkx as nx
import numpy as np
import pygmtools
import torch
from scipy.optimize import linear_sum_assignment, quadratic_assignment

import mgn
from mgn.synthesis.planted import planted_pair

LABELS = 4
RRWM_NODES = 50  # its affinity matrix has nodes⁴ entries: 250 GB at 500 nodes
CLEAN = [(10, 40), (20, 20), (50, 10), (100, 10), (200, 5), (500, 5)]  # nodes, pairs
DISTURBANCES = [{"noise": 0.1}, {"noise": 0.3}, {"extra": 0.2}, {"noise": 0.2, "extra": 0.2}]


def labels(graph):
    return np.array([label for _, label in graph.nodes(data="label")])


def ours(source, target):
    return mgn.match(source, target).assignment


def faq(source, target):
    """Labels enter as heavy edges to seed nodes, one for each label. Isolated nodes pad the source."""
    matrices = []
    for graph in (source, target):
        matrix, end = np.zeros((LABELS + len(target),) * 2), LABELS + len(graph)
        matrix[LABELS:end, LABELS:end] = nx.to_numpy_array(graph)
        matrix[LABELS:end, :LABELS] = 10 * np.eye(LABELS)[labels(graph)]
        matrices.append(matrix)
    seeds = np.array([[label, label] for label in range(LABELS)])
    found = quadratic_assignment(*matrices, options={"maximize": True, "partial_match": seeds})
    return dict(enumerate(found.col_ind[LABELS:] - LABELS))


def rrwm(source, target):
    """Two edges have affinity if the labels at their ends agree."""
    alike = torch.tensor(labels(target)[:, None] == labels(source)).flatten().float()
    first, second = (torch.tensor(nx.to_numpy_array(graph)).float() for graph in (source, target))
    affinity = torch.kron(second, first).mul_(alike).mul_(alike[:, None])
    affinity.diagonal().add_(alike)
    sizes = torch.tensor([len(source)]), torch.tensor([len(target)])
    plan = pygmtools.rrwm(affinity[None], *sizes, backend="pytorch")[0]
    return dict(zip(*linear_sum_assignment(plan, maximize=True), strict=True))


def measure(nodes, count, disturbance):
    rng = random.Random(f"planted {nodes} {disturbance}")
    pairs = [planted_pair(rng, nodes, labels=LABELS, **disturbance) for _ in range(count)]
    row = {"nodes": nodes, "pairs": count, **disturbance}
    for name, solve in {"mgn": ours, "faq": faq, "rrwm": rrwm}.items():
        if name != "rrwm" or nodes <= RRWM_NODES:
            started = time.process_time()
            found = [solve(source, target) for source, target, _ in pairs]
            seconds = (time.process_time() - started) / count
            right = sum(len(a.items() & pair.truth.items()) for a, pair in zip(found, pairs, strict=True))
            row[name] = {"accuracy": round(right / (nodes * count), 4), "seconds": round(seconds, 4)}
    return row


if __name__ == "__main__":
    ours(*planted_pair(random.Random(0), 10)[:2])  # pays for the imports
    cases = [(nodes, count, {}) for nodes, count in CLEAN]
    cases += [(nodes, count, change) for nodes, count in ((50, 10), (500, 3)) for change in DISTURBANCES]
    for case in cases:
        print(json.dumps(measure(*case)), flush=True)
