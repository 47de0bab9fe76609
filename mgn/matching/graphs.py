"""Matching anyone's graphs: a soft correspondence, a hard assignment, and the joint vector."""

import math
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import torch
from scipy.optimize import linear_sum_assignment
from torch import Tensor

from mgn.matching.attributed import Attributed, comparable
from mgn.matching.encoders import NodeVectors
from mgn.matching.matcher import Matcher, Matching
from mgn.matching.pairs import Graphs, as_tensors, is_many, paired, vectors
from mgn.matching.relaxation import Relaxation

NODE_WIDTH = 50  # of an untrained match; the joint vector is twice as wide, as in the paper
_BATCH = 64


@dataclass(frozen=True, eq=False)
class Match:
    """One pair's result. Row ``i`` of the plan is ``source_nodes[i]``; column ``j``, ``target_nodes[j]``."""

    assignment: dict[Hashable, Hashable]  # source node → target node
    unmatched_source: list[Hashable]
    unmatched_target: list[Hashable]
    plan: Tensor = field(repr=False)  # Φ, [n, m]
    joint: Tensor = field(repr=False)  # the readout of [h_s, Φ h_t]
    source_nodes: list[Hashable] = field(repr=False)
    target_nodes: list[Hashable] = field(repr=False)

    def to_json(self) -> dict[str, object]:
        """The assignment becomes a list of pairs, since JSON's keys can only be text."""
        tensors = {"plan": self.plan.tolist(), "joint": self.joint.tolist()}
        return vars(self) | tensors | {"assignment": list(self.assignment.items())}


def match(source: Graphs, target: Graphs, matcher: Matcher | None = None) -> Any:
    """Match the nodes of ``source`` to those of ``target``. Gives a `Match`, or for many pairs a list.

    Args:
        source, target: our graphs, networkx graphs or PyG ``Data``; one each, two lists, or one and a list.
            In networkx, nodes carry a ``label`` or features ``x``, and edges a ``label`` or ``edge_attr``.
            In PyG they are ``label``, ``x``, ``edge_label`` and ``edge_attr``.
        matcher: one whose encoder reads `graph_pairs`. Without it no training is needed: nodes match
            only within their label, as many as can, and features and structure choose among them.
    """
    pairs = paired(source, target)
    if matcher is None:
        results = [_untrained(*comparable(pair)) for pair in pairs]
    else:
        batches = (pairs[start : start + _BATCH] for start in range(0, len(pairs), _BATCH))
        results = [result for batch in batches for result in _learned(batch, matcher)]
    return results if is_many(source) or is_many(target) else results[0]


def decide(
    matching: Matching,
    row: int,
    source_nodes: Sequence[Hashable],
    target_nodes: Sequence[Hashable],
    capacity: float = 1.0,
) -> Match:
    """Pair ``row`` of a learned matching. A node that leaves half its mass unmatched stays unmatched."""
    plan = matching.plan[row, : len(source_nodes), : len(target_nodes)].detach().cpu()
    rows = np.flatnonzero(plan.sum(1).numpy() > 0.5)
    places = np.repeat(np.arange(len(target_nodes)), math.ceil(min(capacity, len(rows))))
    gains = plan.numpy()[np.ix_(rows, places)]
    chosen, taken = linear_sum_assignment(gains, maximize=True)
    pairs = np.stack([rows[chosen], places[taken]], axis=1)
    return _named(pairs, plan, matching.joint[row].detach().cpu(), source_nodes, target_nodes)


@torch.no_grad()
def _learned(pairs: Sequence[tuple[Attributed, Attributed]], matcher: Matcher) -> list[Match]:
    was_training = matcher.training
    try:
        matching = matcher.eval()(as_tensors(pairs, matcher.unmatched_score.device))
    finally:
        matcher.train(was_training)
    return [decide(matching, row, a.names, b.names, matcher.capacity) for row, (a, b) in enumerate(pairs)]


def _untrained(source: Attributed, target: Attributed) -> Match:
    if source.names and target.names:
        soft, pairs = Relaxation(source, target).solve()
    else:
        soft, pairs = np.zeros((len(source.names), len(target.names)), np.float32), np.zeros((0, 2), int)
    plan = torch.tensor(soft)[None]
    ours, theirs = _embed(source)[None], _embed(target)[None]
    real = [side.new_ones(side.shape[:2], dtype=torch.bool) for side in (ours, theirs)]
    joint = Matching(NodeVectors(ours, real[0], theirs, real[1]), plan, 1 - plan.sum(2)).joint
    return _named(pairs, plan[0], joint[0], source.names, target.names)


def _embed(graph: Attributed) -> Tensor:
    """[nodes, NODE_WIDTH]: a fixed projection of each node's vector beside the sum of its neighbours'."""
    own = vectors(graph.nodes)
    around = np.zeros_like(own)
    np.add.at(around, graph.arcs[:, 1], own[graph.arcs[:, 0]])
    both = np.hstack([own, around])
    projection = np.random.default_rng(0).standard_normal((both.shape[1], NODE_WIDTH))
    return torch.tensor(both @ projection / math.sqrt(projection.size), dtype=torch.float32)


def _named(
    pairs: np.ndarray, plan: Tensor, joint: Tensor, sources: Sequence[Hashable], targets: Sequence[Hashable]
) -> Match:
    assignment = {sources[row]: targets[column] for row, column in pairs}
    taken = set(assignment.values())
    return Match(
        assignment,
        [name for name in sources if name not in assignment],
        [name for name in targets if name not in taken],
        plan,
        joint,
        list(sources),
        list(targets),
    )
