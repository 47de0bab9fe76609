"""`match`, the entry point of graph matching, with or without a learned matcher."""

import math
import warnings
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain, pairwise
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

import numpy as np
from scipy import sparse

from mgn.matching.alignment.approximate import DENSE_PAIRS
from mgn.matching.alignment.batches import batch_of, grouped, is_small, joined, work_of
from mgn.matching.alignment.confidence import Chances, judged
from mgn.matching.alignment.overlap import Quality, qualities, quality
from mgn.matching.alignment.parallel import in_workers, repeatable_sums
from mgn.matching.alignment.problem import PATTERN_NODES
from mgn.matching.alignment.progress import ProgressCallback, begin, over_batches, reporting
from mgn.matching.alignment.solver import solve
from mgn.matching.attributed import (
    Attributed,
    AttributeTable,
    comparable,
    found_in,
    label_codes,
    with_one_direction,
)
from mgn.matching.conversion import Keys
from mgn.matching.lists import UNWEIGHTED, Graphs, is_many, paired
from mgn.matching.priors import PRIOR_WEIGHT, Similarities, scaled_prior
from mgn.matching.result import Match
from mgn.matching.torch_inputs import is_tensor
from mgn.matching.vectors import vectors
from parsers.graphs.exchange import GraphError

if TYPE_CHECKING:  # matching without a learned matcher imports no torch
    from mgn.matching.matcher import Matcher, Matching

NODE_WIDTH = 50  # for untrained matching; the joint vector is twice as wide, as in the paper
_BATCH = 64
_NEARLY_ALL = 0.9
_WITHOUT_LABELS = "to ignore labels, give --node-label '', or in Python node_label=None"

Seeds: TypeAlias = Mapping[Hashable, Hashable] | Iterable[tuple[Hashable, Hashable]]


def match(
    source: Graphs,
    target: Graphs,
    matcher: "Matcher | None" = None,
    *,
    seeds: Seeds | Sequence[Seeds] | None = None,
    prior: Similarities | Sequence[Similarities | None] | None = None,
    prior_weight: float = PRIOR_WEIGHT,
    complete: bool = False,
    node_label: Hashable = "label",
    weight: Hashable = "weight",
    progress: bool | ProgressCallback = True,
) -> Any:
    """Match the nodes of ``source`` to those of ``target``. Return a `Match`, or a list for many pairs.

    Without a ``matcher``, the pairs of a list go to the backend that ``joblib.parallel_config`` selects.

    Args:
        source, target: mgn graphs, networkx graphs, PyG ``Data`` or adjacency matrices; one each, two lists,
            or one and a list. In networkx, nodes carry a ``label`` or features ``x``, and edges a ``label``,
            a ``weight`` or ``edge_attr``. In PyG those of edges are ``edge_type`` and ``edge_weight``.
        matcher: a learned matcher whose encoder reads `graph_pairs`. Without it, no training is needed: nodes
            match only nodes with the same label, and features and structure choose among those.
        seeds: known pairs, source node → target node, which are kept. For many pairs of graphs, a list.
        prior: similarities on any scale, higher for likelier partners: a dict from (source, target) nodes,
            or a dense or sparse matrix [n, m]. For many pairs of graphs, a list.
        prior_weight: how many kept edges a node's best similarity is worth, on average.
        complete: whether as many nodes as possible get a partner, even those that probably have none.
        node_label, weight: the names of the attributes for node labels and edge weights. None ignores them.
        progress: whether a run of more than a few seconds shows a bar, or a function to call in its place.
            ``progress(fraction, stage)`` is called in the calling thread, with a fraction that rises from
            0 to 1 and a short description of the current work. An exception from it cancels the match.
    """
    many = is_many(source) or is_many(target)
    if matcher is not None:
        if seeds is not None:
            raise GraphError("a learned matcher takes no seeds; give them to fit_matcher as assignments")
        if prior is not None or complete:
            raise GraphError("a learned matcher takes no prior, and cannot be made complete")
    with reporting(progress):
        begin("Reading the graphs", until=0)
        if matcher is not None:
            pairs = paired(source, target, UNWEIGHTED._replace(node_label=node_label))
            batches = [pairs[start : start + _BATCH] for start in range(0, len(pairs), _BATCH)]
            matched = over_batches((_learned(batch, matcher) for batch in batches), list(map(len, batches)))
            results = [result for batch in matched for result in batch]
        else:
            pairs = paired(source, target, Keys(node_label, weight))
            known = _for_each(seeds, "seeds", len(pairs), many)
            priors = _for_each(prior, "prior", len(pairs), many)
            tasks = [
                task_of(first, second, own_seeds, own_prior, prior_weight)
                for (first, second), own_seeds, own_prior in zip(pairs, known, priors, strict=True)
            ]
            results = _untrained(tasks, complete)
    return results if many else results[0]


class Task(NamedTuple):
    """One pair of graphs, as the solver takes it."""

    given: list[Attributed]  # the two graphs, `comparable`
    graphs: tuple[Attributed, Attributed]  # the same graphs, both directed or both undirected
    seeds: np.ndarray  # [k, 2]
    prior: sparse.csr_array | None

    @property
    def small(self) -> bool:
        return self.prior is None and is_small(*self.graphs)


class _Solution(NamedTuple):
    """What a worker returns for one pair. It holds no node names, since a worker has only copies of them."""

    image: np.ndarray  # [n]
    plan: np.ndarray | sparse.coo_array  # [n, m]
    joint: np.ndarray  # [2 * NODE_WIDTH]
    confidence: np.ndarray  # [n]
    quality: Quality
    warning: str | None


def _for_each(given: Any, name: str, count: int, many: bool) -> Sequence[Any]:
    listed = [None] * count if given is None else given if many else [given]
    if not isinstance(listed, Sequence) or len(listed) != count:
        raise GraphError(f"for {count} pairs of graphs, {name} must be a list of that length")
    return listed


def task_of(
    source: Attributed,
    target: Attributed,
    seeds: Seeds | None = None,
    prior: Similarities | None = None,
    prior_weight: float = PRIOR_WEIGHT,
) -> Task:
    given = comparable(_without_unshared_labels(source, target))
    graphs = with_one_direction(*given)
    places = np.zeros((0, 2), np.int64) if seeds is None else _places(seeds, *graphs)
    scaled = None if prior is None else scaled_prior(prior, prior_weight, *graphs)
    return Task(given, graphs, places, scaled)


def _untrained(tasks: list[Task], complete: bool) -> list[Match]:
    groups = grouped([task.graphs for task in tasks], [task.small for task in tasks])
    batches = [[tasks[place] for place in group] for group in groups]
    sizes = [work_of(task.graphs for task in batch) for batch in batches]
    solved = in_workers(partial(_solve_batch, complete=complete), batches, sizes)
    solutions = dict(zip(chain(*groups), chain(*solved), strict=True))
    return [_named(solutions[place], task) for place, task in enumerate(tasks)]


def _named(solution: _Solution, task: Task) -> Match:
    image, plan, joint, confidence, measures, warning = solution
    source, target = task.graphs
    more = measures._asdict() | {"warning": warning, "_graphs": task.graphs}
    return Match.of(image, plan, joint, source.names, target.names, confidence, **more)


@repeatable_sums()
def _solve_batch(tasks: list[Task], complete: bool) -> list[_Solution]:
    source, target, bounds = batch = batch_of([task.graphs for task in tasks])
    seeds = np.vstack([task.seeds + first for task, first in zip(tasks, bounds, strict=False)])
    image, entries, chances = solve(batch, seeds, tasks[0].prior)
    spans = [(slice(i0, i1), slice(j0, j1)) for (i0, j0), (i1, j1) in pairwise(bounds.tolist())]
    seeded, kept, cautions = np.isin(np.arange(len(image)), seeds[:, 0]), image >= 0, []
    measured = qualities(source, target, image, bounds)
    for task, (rows, _), measures in zip(tasks, spans, measured, strict=True):
        may_overlap = min(graph.nodes.count for graph in task.graphs) > PATTERN_NODES
        own_chances = Chances(*(part[rows] for part in chances))
        kept[rows], warning = judged(image[rows] >= 0, seeded[rows], own_chances, may_overlap, measures.score)
        cautions.append(warning)
    if not complete and (image[~kept] >= 0).any():
        image[~kept] = -1
        measured = qualities(source, target, image, bounds)

    ours, theirs = (_embed(joined(side)) for side in zip(*(task.given for task in tasks), strict=True))
    theirs *= entries.sum(0)[:, None]
    plan = sparse.csr_array(entries)
    solutions = []
    for (rows, columns), warning, measures in zip(spans, cautions, measured, strict=True):
        joint = np.concatenate([ours[rows].sum(0), theirs[columns].sum(0)], dtype=np.float32)
        own = np.where(image[rows] < 0, -1, image[rows] - columns.start)
        block = _block(plan, rows, columns)
        solutions.append(_Solution(own, block, joint, chances.right[rows], measures, warning))
    return solutions


def _block(plan: sparse.csr_array, rows: slice, columns: slice) -> np.ndarray | sparse.coo_array:
    """Return one pair's block of a batch's plan, as a dense array unless it is large."""
    shape = rows.stop - rows.start, columns.stop - columns.start
    starts = plan.indptr[rows.start : rows.stop + 1]
    values, own_columns = (part[starts[0] : starts[-1]] for part in (plan.data, plan.indices))
    places = np.repeat(np.arange(shape[0]), np.diff(starts)), own_columns - columns.start
    if math.prod(shape) > DENSE_PAIRS:
        return sparse.coo_array((values, places), shape)
    dense = np.zeros(shape, np.float32)
    dense[places] = values
    return dense


def decide(
    matching: "Matching",
    row: int,
    source_nodes: Sequence[Hashable],
    target_nodes: Sequence[Hashable],
    capacity: float = 1.0,
) -> Match:
    """Round pair ``row`` of a learned matching to a `Match`. A node needs over half its mass matched."""
    from scipy.optimize import linear_sum_assignment

    plan = matching.plan[row, : len(source_nodes), : len(target_nodes)].detach().cpu()
    rows = np.flatnonzero(plan.sum(1).numpy() > 0.5)
    places = np.repeat(np.arange(len(target_nodes)), math.ceil(min(capacity, len(rows))))
    chosen, taken = linear_sum_assignment(plan.numpy()[np.ix_(rows, places)], maximize=True)
    image = np.full(len(source_nodes), -1)
    image[rows[chosen]] = places[taken]
    return Match.of(image, plan, matching.joint[row].detach().cpu(), source_nodes, target_nodes)


def _learned(pairs: Sequence[tuple[Attributed, Attributed]], matcher: "Matcher") -> list[Match]:
    import torch

    from mgn.matching.pairs import as_tensors

    was_training = matcher.training
    try:
        with torch.no_grad():
            matching = matcher.eval()(as_tensors(pairs, matcher.unmatched_score.device))
    finally:
        matcher.train(was_training)
    results = (decide(matching, row, a.names, b.names, matcher.capacity) for row, (a, b) in enumerate(pairs))
    return [
        _scored(result, *with_one_direction(*comparable(pair)))
        for result, pair in zip(results, pairs, strict=True)
    ]


def _scored(result: Match, source: Attributed, target: Attributed) -> Match:
    score, edges_kept, exact = quality(source, target, result.image)
    return replace(result, score=score, edges_kept=edges_kept, exact=exact, _graphs=(source, target))


def _without_unshared_labels(source: Attributed, target: Attributed) -> list[Attributed]:
    """Drop labels that the graphs do not share. They are usually names, and would prevent every match."""

    def unshared(ours: AttributeTable, theirs: AttributeTable) -> bool:
        comparable_else = ours.count and theirs.count and (ours.features is None) == (theirs.features is None)
        labelled = ours.labels or theirs.labels
        shared = set(ours.labels or ()) & set(theirs.labels or ())
        return bool(comparable_else and labelled) and shared <= {None}

    graphs = [source, target]
    if unshared(source.nodes, target.nodes):
        warnings.warn("the graphs share no node label, so their node labels are ignored", stacklevel=2)
        graphs = [replace(graph, nodes=replace(graph.nodes, labels=None)) for graph in graphs]
    elif source.nodes.labels and target.nodes.labels:
        fewer, more = sorted(label_codes(source.nodes, target.nodes), key=len)
        if 4 * (able := found_in(fewer, more).sum()) < len(fewer):
            are_names = all(len(set(side)) >= _NEARLY_ALL * len(side) for side in (fewer, more))
            if are_names:
                graphs = [replace(graph, nodes=replace(graph.nodes, labels=None)) for graph in graphs]
            outcome = "they are taken for names, and ignored" if are_names else _WITHOUT_LABELS
            warnings.warn(
                f"by their labels, only {able:,} of {len(fewer):,} nodes can match; {outcome}", stacklevel=2
            )
    if unshared(source.edges, target.edges):
        if source.edges.labels and target.edges.labels:
            warnings.warn("the graphs share no edge label; their correspondence is inferred", stacklevel=2)
        else:
            warnings.warn("only one graph has edge labels, so they are ignored", stacklevel=2)
            graphs = [replace(graph, edges=replace(graph.edges, labels=None)) for graph in graphs]
    return graphs


def _places(seeds: Any, source: Attributed, target: Attributed) -> np.ndarray:
    """Convert the seeds to pairs of node indices, [k, 2]."""
    if isinstance(seeds, np.ndarray) or is_tensor(seeds):
        seeds = seeds.tolist()
    try:
        pairs = list(
            dict.fromkeys((a, b) for a, b in (seeds.items() if isinstance(seeds, Mapping) else seeds))
        )
    except (TypeError, ValueError):
        raise GraphError(
            "seeds must be a dict or a list of pairs: a source node, and its target node"
        ) from None
    places = np.zeros((len(pairs), 2), np.int64)
    for side, (what, graph) in enumerate((("source", source), ("target", target))):
        free = {name: place for place, name in enumerate(graph.names)}
        for row, pair in enumerate(pairs):
            if pair[side] not in free:
                fault = "has two partners" if pair[side] in graph.names else "is not in the graph"
                raise GraphError(f"the seeds' {what} node {pair[side]!r} {fault}")
            places[row, side] = free.pop(pair[side])
    return places


def _embed(graph: Attributed) -> np.ndarray:
    """Project each node's vector and the sum of its neighbours' to [nodes, NODE_WIDTH] by a fixed matrix."""
    own, count = vectors(graph.nodes), graph.nodes.count
    incoming = sparse.csr_array((np.ones(len(graph.arcs)), graph.arcs.T[::-1]), (count, count))
    both = np.hstack([own, incoming @ own])
    projection = np.random.default_rng(0).standard_normal((both.shape[1], NODE_WIDTH))
    return both @ projection / math.sqrt(projection.size)
