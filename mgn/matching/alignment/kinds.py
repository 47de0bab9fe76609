"""Grouping edges into kinds by label, weight and features, and the similarity (likeness) of the kinds."""

import numpy as np

from mgn.matching.alignment.numerics import squared_distances
from mgn.matching.attributed import Attributed, AttributeTable, copy_numbers, found_in, label_codes, row_codes

PROTOTYPES = 256  # weights and features are quantised to this many values
_KINDS = 1500  # edges of rarer kinds lose their labels
_COPIES = 8  # further parallel edges are not told apart
_OTHER_LABEL = 0.05  # the likeness of edges whose labels differ
_SAME_UNIT = 0.8  # weights have the same unit if this share of one graph's occurs in the other
_CLOSE = 0.5  # in standard deviations


def arc_kinds(source: Attributed, target: Attributed) -> tuple[list[np.ndarray], np.ndarray, np.ndarray]:
    """Return each graph's edge kinds [arcs], their likeness [kinds, kinds], and their strengths [kinds].

    A self-loop resembles only self-loops, and the second of two parallel edges only another second one.
    """
    graphs = source, target
    labels = label_codes(source.edges, target.edges)
    copies = [
        copy_numbers(row_codes(np.column_stack([g.arcs, own]))[0])
        for g, own in zip(graphs, labels, strict=True)
    ]
    loops = np.concatenate([graph.arcs[:, 0] == graph.arcs[:, 1] for graph in graphs])
    weights = _weights(source.edges, target.edges)
    prototypes, centres = _prototypes([weights, _features(source, target)], len(loops))
    table = np.column_stack(
        [np.concatenate(labels), 2 * np.concatenate(copies).clip(max=_COPIES) + loops, prototypes]
    )
    (kinds,) = row_codes(table)
    table[np.isin(kinds, np.argsort(-np.bincount(kinds))[_KINDS:]), 0] = -1
    (kinds,) = row_codes(table)

    label, shape, prototype = table[np.unique(kinds, return_index=True)[1]].T
    closeness = 1 / (1 + squared_distances(centres, centres) / _CLOSE**2)
    likeness = closeness[np.ix_(prototype, prototype)] * (shape[:, None] == shape)
    if share_labels(source.edges, target.edges):
        likeness *= np.where(label[:, None] == label, 1, _OTHER_LABEL)
    strengths = np.ones(len(label))
    if weights is not None:
        strengths = np.bincount(kinds, np.abs(weights)) / np.bincount(kinds) / (np.abs(weights).mean() or 1)
    return np.split(kinds, [len(source.arcs)]), likeness.astype(np.float32), (1 + strengths) / 2


def share_labels(source: AttributeTable, target: AttributeTable) -> bool:
    """Whether the two sides have a label in common. Two sides without labels count as having one."""
    return not set(source.labels or [None]).isdisjoint(target.labels or [None])


def _weights(source: AttributeTable, target: AttributeTable) -> np.ndarray | None:
    """Return both graphs' weights with heavy tails compressed. Graphs of similar size may differ in unit."""
    if source.weights is None or target.weights is None or not (source.count and target.count):
        return None
    sides: tuple[np.ndarray, ...] = source.weights, target.weights
    fewer, more = sorted(row_codes(*(side.astype(np.float32)[:, None] for side in sides)), key=len)
    if len(more) <= 3 * len(fewer) and found_in(fewer, more).mean() < _SAME_UNIT:
        sides = tuple(side / (np.abs(side).mean() or 1) for side in sides)
    unit = max(np.median(np.abs(side)) or np.abs(side).max() or 1 for side in sides)
    return np.arcsinh(np.concatenate(sides) / unit)


def _features(source: Attributed, target: Attributed) -> np.ndarray | None:
    """Stack both graphs' edge features. A single positive feature is taken for a length and normalised."""
    if source.edges.features is None or target.edges.features is None:
        return None
    sides = [source.edges.features, target.edges.features]
    fewer, more = sorted((source.nodes.count, target.nodes.count))
    if more <= 1.25 * fewer and all(side.shape[1] == 1 and side.size and side.min() > 0 for side in sides):
        sides = [side / side.mean() for side in sides]
    return np.vstack(sides)


def _prototypes(numbers: list[np.ndarray | None], arcs: int) -> tuple[np.ndarray, np.ndarray]:
    """Quantise the arcs' values. Return each arc's prototype index and the prototypes [k, width]."""
    parts = [part.reshape(arcs, -1) for part in numbers if part is not None and arcs]
    if not parts:
        return np.zeros(arcs, int), np.zeros((1, 1))
    values = np.hstack([(part - part.mean(0)) / (np.sqrt(part.var(0).sum()) or 1) for part in parts])
    (distinct,) = row_codes(values)
    centres = values[np.unique(distinct, return_index=True)[1]]
    if len(centres) <= PROTOTYPES:
        return distinct, centres
    from scipy.cluster.vq import kmeans, vq  # a slow import, which most graphs do not need

    centres = kmeans(centres[:: 1 + len(centres) // 4096], PROTOTYPES, iter=1, thresh=1e-3, seed=0)[0]
    return vq(values, centres)[0], centres
