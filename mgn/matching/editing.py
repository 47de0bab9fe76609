"""Graph edit distance, at a cost of 1 for inserting, deleting or relabelling a node or an edge."""

from collections.abc import Hashable
from dataclasses import replace
from typing import Literal, NamedTuple

import networkx as nx
import numpy as np

from mgn.matching.alignment.isomorphism import find_isomorphism
from mgn.matching.alignment.overlap import overlap
from mgn.matching.alignment.plans import completed
from mgn.matching.alignment.problem import exact_sides, side_of
from mgn.matching.alignment.sampling import log_likelihood, walk
from mgn.matching.alignment.solver import align
from mgn.matching.attributed import (
    Attributed,
    Marks,
    copy_numbers,
    label_codes,
    row_codes,
    with_one_direction,
)
from mgn.matching.conversion import AnyGraph, Keys, attributed

_KINDS = 1000  # the search does not tell further labels apart; the count does
_WORK = 6000  # chains, times the links of both graphs
_TEMPERATURES = np.concatenate([np.geomspace(1.0, 0.2, 20), np.zeros(2)])
_SMALL = 10  # nodes; larger graphs begin from a match


class Edit(NamedTuple):
    """``source`` and ``target`` name a node, or an edge by its two ends, where that graph has it."""

    operation: Literal["delete", "relabel", "insert"]
    part: Literal["node", "edge"]
    source: Hashable
    target: Hashable


class EditPath(NamedTuple):
    """The ``edits`` that turn one graph into another, their number, and the nodes that stay."""

    distance: int
    assignment: dict[Hashable, Hashable]  # the source nodes that stay → their target nodes
    edits: list[Edit]  # in an order in which they can be made


def edit_distance(source: AnyGraph, target: AnyGraph, *, node_label: Hashable = "label") -> int:
    """The length of `edit_path`: never below the true distance, and for small graphs nearly always that."""
    return edit_path(source, target, node_label=node_label).distance


def edit_path(source: AnyGraph, target: AnyGraph, *, node_label: Hashable = "label") -> EditPath:
    """The fewest edits found that turn ``source`` into ``target``. Weights and features do not count."""
    ours, theirs = (_labels_only(graph, node_label) for graph in (source, target))
    if not any(isinstance(graph, nx.Graph) and not graph.is_directed() for graph in (source, target)):
        # Beside a directed graph, a symmetric matrix is one with arcs both ways.
        ours, theirs = (replace(graph, directed=ours.directed or theirs.directed) for graph in (ours, theirs))
    ours, theirs = with_one_direction(ours, theirs)
    image = _search(ours, theirs) if ours.names and theirs.names else np.full(len(ours.names), -1)
    _, changed, lost, gained = overlap(ours, theirs, image)
    stay, labels = np.flatnonzero(image >= 0), label_codes(ours.nodes, theirs.nodes)

    def ends(graph: Attributed, arc: int) -> Hashable:
        return tuple(graph.names[node] for node in graph.arcs[arc])

    edits = [Edit("delete", "edge", ends(ours, arc), None) for arc in lost]
    edits += [Edit("delete", "node", ours.names[node], None) for node in np.flatnonzero(image < 0)]
    for node in stay[labels[0][stay] != labels[1][image[stay]]]:
        edits.append(Edit("relabel", "node", ours.names[node], theirs.names[image[node]]))
    edits += [Edit("relabel", "edge", ends(ours, old), ends(theirs, new)) for old, new in changed]
    for node in np.setdiff1d(np.arange(len(theirs.names)), image):
        edits.append(Edit("insert", "node", None, theirs.names[node]))
    edits += [Edit("insert", "edge", None, ends(theirs, arc)) for arc in gained]
    return EditPath(len(edits), {ours.names[node]: theirs.names[image[node]] for node in stay}, edits)


def _labels_only(graph: AnyGraph, node_label: Hashable) -> Attributed:
    whole = attributed(graph, Keys(node_label, weight=None))
    nodes, edges = (
        Marks(part.count, part.labels or [None] * part.count) for part in (whole.nodes, whole.edges)
    )
    return replace(whole, nodes=nodes, edges=edges)


def _search(source: Attributed, target: Attributed) -> np.ndarray:
    """An image that saves the most edits. It pairs all that it can, since relabelling is never dearer.

    A node's label is written as a loop, which lets one table hold all savings.
    """
    if found := find_isomorphism(*exact_sides(source, target, label_codes(source.nodes, target.nodes))):
        return found.image
    graphs = source, target
    tables = []
    for graph, nodes, edges in zip(
        graphs, label_codes(source.nodes, target.nodes), label_codes(source.edges, target.edges), strict=True
    ):
        copies = copy_numbers(row_codes(graph.arcs)[0])  # parallel edges are paired in their order
        tables.append(
            np.vstack([np.column_stack([copies, edges]), np.column_stack([np.full(len(nodes), -1), nodes])])
        )
    kinds = [own.clip(max=_KINDS) for own in row_codes(*(table.clip(max=_KINDS // 2) for table in tables))]
    copy = np.zeros(_KINDS + 1, int)
    copy[np.concatenate(kinds)] = np.vstack(tables)[:, 0]
    copy = copy[: max(own.max() for own in kinds) + 1]
    savings = np.eye(len(copy)) + (copy[:, None] == copy) * (copy >= 0)
    gains = np.kron(savings, np.eye(1 + source.directed)).astype(np.float32)

    n, m = source.nodes.count, target.nodes.count
    ours, theirs = (
        side_of(
            replace(graph, arcs=np.vstack([graph.arcs, np.tile(np.arange(size), (2, 1)).T])),
            own,
            np.zeros(size),
        )
        for graph, own, size in zip(graphs, kinds, (n, m), strict=True)
    )
    starts = [np.full(n, -1)]
    if max(n, m) > _SMALL:
        bare = (replace(graph, nodes=Marks(graph.nodes.count)) for graph in graphs)
        starts = [align(first, second, np.zeros((0, 2), int)).image for first, second in (graphs, bare)]
    images = [completed(start, ours, theirs) for start in starts]
    candidates = (
        np.random.default_rng(0)
        .permuted(np.arange(n * min(m, 64)).reshape(n, -1) % m, axis=1)
        .astype(np.int32)
    )
    for seed in range(max(2, _WORK // (len(ours.ends) + len(theirs.ends)) // 4)):
        start = images[seed % len(starts)].copy()
        temperatures = _TEMPERATURES[10 * (seed < len(starts)) :]  # a good start is not melted at once
        images.append(walk(ours, theirs, gains, start, candidates, temperatures, 8, seed)[-1])
    return max(images, key=lambda image: log_likelihood(ours, theirs, gains, image))
