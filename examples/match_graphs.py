"""Match graphs of your own: first with no training, then with a matcher that is fitted to them."""

import random

import networkx as nx
import torch

import mgn
from mgn import GIN, fit_matcher, graph_pairs


def molecule(bonds):
    graph = nx.Graph()
    graph.add_edges_from((a, b, {"label": order}) for a, order, b in bonds)
    nx.set_node_attributes(graph, {atom: atom[0] for atom in graph}, "label")
    return graph


# The two oxygens have the same label, so only their bonds tell them apart.
carboxyl = molecule([("C", "=", "O"), ("C", "-", "OH")])
glycine = molecule([("N1", "-", "C1"), ("C1", "-", "C2"), ("C2", "-", "O1"), ("C2", "=", "O2")])
result = mgn.match(carboxyl, glycine)
print(result.assignment, "leaving", result.unmatched_target)

# Labels in different languages cannot be compared directly, but a matcher can learn them from examples.
FRENCH = {"cat": "chat", "dog": "chien", "horse": "cheval", "cow": "vache", "fox": "renard"}


def translated_pair():
    source = nx.path_graph(random.sample(list(FRENCH), 3))
    target = nx.relabel_nodes(source, FRENCH)
    for graph in (source, target):
        nx.set_node_attributes(graph, {word: word for word in graph}, "label")
    return source, target, {word: FRENCH[word] for word in source}


random.seed(0)
torch.manual_seed(0)
sources, targets, assignments = zip(*(translated_pair() for _ in range(64)), strict=True)
matcher = mgn.Matcher(GIN(graph_pairs(sources, targets).width, 32))
fit_matcher(matcher, sources, targets, assignments, steps=60, learning_rate=0.01, progress=False)
print(mgn.match(*translated_pair()[:2], matcher).assignment)
