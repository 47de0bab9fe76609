"""Graph edit distance, at a cost of 1 for inserting, deleting or relabelling a node or an edge."""

from collections.abc import Hashable
from dataclasses import dataclass, replace
from typing import Any, Literal, NamedTuple

import networkx as nx
import numpy as np
from scipy import sparse

from mgn.matching.alignment.batches import SMALL_NODES, PairBatch, batch_of, grouped, work_of
from mgn.matching.alignment.isomorphism import find_isomorphism
from mgn.matching.alignment.likelihood import CERTAIN, Model
from mgn.matching.alignment.overlap import overlap
from mgn.matching.alignment.parallel import in_workers
from mgn.matching.alignment.plans import completed
from mgn.matching.alignment.problem import Prior, Side, exact_sides, side_of
from mgn.matching.alignment.sampling import log_likelihood, walk
from mgn.matching.alignment.small import anneal_pairs
from mgn.matching.alignment.solver import solve
from mgn.matching.attributed import (
    Attributed,
    AttributeTable,
    copy_numbers,
    label_codes,
    row_codes,
    with_one_direction,
)
from mgn.matching.conversion import AnyGraph, Keys, attributed
from mgn.matching.lists import Graphs, is_many, paired

_KINDS = 1000  # the search does not distinguish further labels, but the final count of edits does
_CHAINS = 20
_UNIT = 2.0  # edits that a kept edge saves
_WORK = 1500  # chains, times the links of both graphs
_TEMPERATURES = np.concatenate([np.geomspace(1.0, 0.2, 20), np.zeros(2)])


class Edit(NamedTuple):
    """One edit operation on a node or an edge.

    ``source`` and ``target`` give the node, or the edge's two ends, in each graph that has it, or are None.
    """

    operation: Literal["delete", "relabel", "insert"]
    part: Literal["node", "edge"]
    source: Hashable
    target: Hashable


class EditPath(NamedTuple):
    """The ``edits`` that turn one graph into another, their number, and the nodes that are kept."""

    distance: int
    assignment: dict[Hashable, Hashable]  # each source node that is kept → its target node
    edits: list[Edit]  # in an order in which they can be made


@dataclass(frozen=True)
class _Labelled(Attributed):
    stated: bool  # whether the input's type states its directedness, as networkx does and a matrix does not


def edit_distance(source: Graphs, target: Graphs, *, node_label: Hashable = "label") -> Any:
    """Return the graph edit distance, as the length of `edit_path`.

    It is an upper bound on the true distance, and for small graphs nearly always equal to it.

    Two lists, or one graph and a list, give a list. That is much quicker than a call for each pair, and
    the work goes to the active joblib backend.
    """
    paths = edit_path(source, target, node_label=node_label)
    return [path.distance for path in paths] if isinstance(paths, list) else paths.distance


def edit_path(source: Graphs, target: Graphs, *, node_label: Hashable = "label") -> Any:
    """Return the shortest `EditPath` found from ``source`` to ``target``, or a list for many pairs.

    Weights and features are ignored.
    """
    pairs = paired(source, target, Keys(node_label, weight=None), _labels_only)
    pairs = [_with_like_direction(*pair) for pair in pairs]
    groups = grouped(pairs, [max(a.nodes.count, b.nodes.count) <= SMALL_NODES for a, b in pairs])
    batches = [batch_of([pairs[place] for place in group]) for group in groups]
    images = in_workers(_search, batches, [work_of([batch[:2]]) for batch in batches])
    paths: dict[int, EditPath] = {}
    for group, batch, image in zip(groups, batches, images, strict=True):
        paths |= zip(group, _paths(batch, image), strict=True)
    return [paths[place] for place in range(len(pairs))] if is_many(source) or is_many(target) else paths[0]


def _labels_only(graph: AnyGraph, keys: Keys) -> Attributed:
    whole = attributed(graph, keys)
    nodes, edges = (
        AttributeTable(part.count, part.labels or [None] * part.count) for part in (whole.nodes, whole.edges)
    )
    return _Labelled(whole.names, nodes, whole.arcs, edges, whole.directed, isinstance(graph, nx.Graph))


def _with_like_direction(source: Any, target: Any) -> tuple[Attributed, Attributed]:
    """Make both graphs directed or undirected. Beside a directed graph, a symmetric matrix is directed."""
    stated_undirected = any(graph.stated and not graph.directed for graph in (source, target))
    if source.directed != target.directed and not stated_undirected:
        return replace(source, directed=True), replace(target, directed=True)
    return with_one_direction(source, target)


def _paths(batch: PairBatch, image: np.ndarray) -> list[EditPath]:
    source, target, _ = batch
    (our_pairs, their_pairs), labels = (
        (side.tolist() for side in batch.pair_numbers),
        label_codes(source.nodes, target.nodes),
    )
    our_arcs, their_arcs, partners = source.arcs.tolist(), target.arcs.tolist(), image.tolist()
    _, changed, lost, gained = overlap(source, target, image)
    stay = np.flatnonzero(image >= 0)

    def ends(graph: Attributed, arc: list[int]) -> Hashable:
        return graph.names[arc[0]], graph.names[arc[1]]

    edits: list[list[Edit]] = [[] for _ in batch.bounds[1:]]
    for arc in (our_arcs[number] for number in lost):
        edits[our_pairs[arc[0]]].append(Edit("delete", "edge", ends(source, arc), None))
    for node in np.flatnonzero(image < 0).tolist():
        edits[our_pairs[node]].append(Edit("delete", "node", source.names[node], None))
    for node in stay[labels[0][stay] != labels[1][image[stay]]]:
        edits[our_pairs[node]].append(
            Edit("relabel", "node", source.names[node], target.names[partners[node]])
        )
    for old, new in ((our_arcs[first], their_arcs[second]) for first, second in changed):
        edits[our_pairs[old[0]]].append(Edit("relabel", "edge", ends(source, old), ends(target, new)))
    for node in np.setdiff1d(np.arange(target.nodes.count), image):
        edits[their_pairs[node]].append(Edit("insert", "node", None, target.names[node]))
    for arc in (their_arcs[number] for number in gained):
        edits[their_pairs[arc[0]]].append(Edit("insert", "edge", None, ends(target, arc)))
    assignments: list[dict[Hashable, Hashable]] = [{} for _ in edits]
    for node in stay.tolist():
        assignments[our_pairs[node]][source.names[node]] = target.names[partners[node]]
    return [EditPath(len(own), assignment, own) for own, assignment in zip(edits, assignments, strict=True)]


def _search(batch: PairBatch) -> np.ndarray:
    """Find an image [n] that saves the most edits. It is complete, since relabelling never costs more."""
    source, target, bounds = batch
    if not (source.names and target.names):
        return np.full(len(source.names), -1)
    ours, theirs, savings = _savings(batch)
    if np.diff(bounds, axis=0).max() > SMALL_NODES:
        image = _from_a_match(batch, ours, theirs, savings)
    else:
        images, values = anneal_pairs(ours, theirs, bounds, savings / _UNIT, _CHAINS)
        image = images[values.round(6).argmax(0)[batch.pair_numbers[0]], np.arange(ours.size)]
    # Annealing may miss that two very regular graphs are the same.
    sides = exact_sides(source, target, label_codes(source.nodes, target.nodes))
    links = np.column_stack([side.starts[firsts] for side, firsts in zip(sides, bounds.T, strict=True)])
    for number in np.flatnonzero(~np.diff(np.diff([bounds, links], axis=1), axis=2).any((0, 2))):
        (i0, j0), (i1, j1) = bounds[number : number + 2]
        if i1 > i0 and (found := find_isomorphism(sides[0].part(i0, i1), sides[1].part(j0, j1))) is not None:
            image[i0:i1] = found + j0
    return image


def _savings(batch: PairBatch) -> tuple[Side, Side, np.ndarray]:
    """Return both graphs, and the edits saved where one kind of link lies on another, [kinds, kinds].

    A node's label is written as a loop, which lets one table hold all savings.
    """
    graphs, tables = batch[:2], []
    node_labels, edge_labels = (
        label_codes(*marks) for marks in zip(*((g.nodes, g.edges) for g in graphs), strict=True)
    )
    for graph, nodes, edges in zip(graphs, node_labels, edge_labels, strict=True):
        copies = copy_numbers(row_codes(graph.arcs)[0])  # parallel edges are paired in their order
        tables.append(
            np.vstack([np.column_stack([copies, edges]), np.column_stack([np.full(len(nodes), -1), nodes])])
        )
    kinds = [own.clip(max=_KINDS) for own in row_codes(*(table.clip(max=_KINDS // 2) for table in tables))]
    copy = np.zeros(_KINDS + 1, int)
    copy[np.concatenate(kinds)] = np.vstack(tables)[:, 0]
    copy = copy[: max(own.max() for own in kinds) + 1]
    savings = np.eye(len(copy)) + (copy[:, None] == copy) * (copy >= 0)
    ours, theirs = (
        side_of(
            replace(graph, arcs=np.vstack([graph.arcs, np.tile(np.arange(len(pairs)), (2, 1)).T])), own, pairs
        )
        for graph, own, pairs in zip(graphs, kinds, batch.pair_numbers, strict=True)
    )
    return ours, theirs, np.kron(savings, np.eye(1 + batch.source.directed)).astype(np.float32)


def _from_a_match(batch: PairBatch, ours: Side, theirs: Side, savings: np.ndarray) -> np.ndarray:
    """Anneal one large pair, starting from its matches with and without node labels."""
    n, m, no_seeds = ours.size, theirs.size, np.zeros((0, 2), int)
    bare = [replace(graph, nodes=AttributeTable(graph.nodes.count)) for graph in batch[:2]]
    starts = [solve(batch_of([(first, second)]), no_seeds).image for first, second in (batch[:2], bare)]
    images = [completed(start, ours, theirs) for start in starts]
    model = Model(savings, 0.0, 0.0, np.full(n, CERTAIN), Prior.of(sparse.csr_array((n, m))), 1.0)
    places = np.arange(n * min(m, 64)).reshape(n, -1) % m
    candidates = np.random.default_rng(0).permuted(places, axis=1).astype(np.int32)
    for seed in range(max(2, _WORK // (len(ours.ends) + len(theirs.ends)))):
        start, nodes = images[seed % 2].copy(), np.arange(n, dtype=np.int32)
        temperatures = _TEMPERATURES[10 * (seed < 2) :]  # the first chains start cooler
        images.append(walk(ours, theirs, model, start, nodes, candidates, temperatures, 9, seed)[-1])
    return max(images, key=lambda image: log_likelihood(ours, theirs, model, image))
