"""`match`: anyone's graphs in, and a `Match` for each pair out."""

import math
from collections.abc import Hashable, Iterator, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import torch
from scipy import sparse
from tqdm import tqdm

from mgn.matching.alignment.approximate import DENSE_PAIRS, Report
from mgn.matching.alignment.batches import batch_of, grouped, is_small, joined
from mgn.matching.alignment.confidence import Chances, judged
from mgn.matching.alignment.overlap import qualities
from mgn.matching.alignment.problem import PATTERN_NODES
from mgn.matching.alignment.solver import solve
from mgn.matching.attributed import Attributed, comparable, with_one_direction
from mgn.matching.conversion import Keys
from mgn.matching.graphs import _BATCH, Seeds, _embed, _learned, _places, _without_unshared_labels
from mgn.matching.matcher import Matcher
from mgn.matching.pairs import UNWEIGHTED, Graphs, is_many, paired
from mgn.matching.priors import PRIOR_WEIGHT, Similarities, scaled_prior
from mgn.matching.result import Match
from parsers.graphs.exchange import GraphError

_BAR = "matching: {percentage:3.0f}%|{bar}| {elapsed}"


def match(
    source: Graphs,
    target: Graphs,
    matcher: Matcher | None = None,
    *,
    seeds: Seeds | Sequence[Seeds] | None = None,
    prior: Similarities | Sequence[Similarities | None] | None = None,
    prior_weight: float = PRIOR_WEIGHT,
    complete: bool = False,
    node_label: Hashable = "label",
    weight: Hashable = "weight",
    progress: bool = True,
) -> Any:
    """Match the nodes of ``source`` to those of ``target``. Gives a `Match`, or for many pairs a list.

    Args:
        source, target: our graphs, networkx graphs, PyG ``Data`` or adjacency matrices; one each, two lists,
            or one and a list. In networkx, nodes carry a ``label`` or features ``x``, and edges a ``label``,
            a ``weight`` or ``edge_attr``. In PyG those of edges are ``edge_type`` and ``edge_weight``.
        matcher: one whose encoder reads `graph_pairs`. Without it no training is needed: nodes match
            only within their label, and features and structure choose among them.
        seeds: known pairs, source node → target node, which are kept. For many pairs of graphs, a list.
        prior: similarities on any scale, higher for likelier partners: a dict from (source, target) nodes,
            or a dense or sparse matrix [n, m]. For many pairs of graphs, a list.
        prior_weight: how many kept edges a node's best similarity is worth, on average.
        complete: whether as many nodes as possible get a partner, even those that probably have none.
        node_label, weight: the attributes that hold these. With None, they are not read.
        progress: whether a run of more than a few seconds shows a bar.
    """
    many = is_many(source) or is_many(target)
    if matcher is not None:
        if seeds is not None:
            raise GraphError("a learned matcher takes no seeds; give them to fit_matcher as assignments")
        if prior is not None or complete:
            raise GraphError("a learned matcher takes no prior, and cannot be made complete")
        pairs = paired(source, target, UNWEIGHTED._replace(node_label=node_label))
        batches = (pairs[start : start + _BATCH] for start in range(0, len(pairs), _BATCH))
        results = [result for batch in batches for result in _learned(batch, matcher)]
    else:
        pairs = paired(source, target, Keys(node_label, weight))
        known = _for_each(seeds, "seeds", len(pairs), many)
        priors = _for_each(prior, "prior", len(pairs), many)
        tasks = [
            task_of(first, second, own_seeds, own_prior, prior_weight)
            for (first, second), own_seeds, own_prior in zip(pairs, known, priors, strict=True)
        ]
        results = _untrained(tasks, complete, progress)
    return results if many else results[0]


class Task(NamedTuple):
    """One pair of graphs, as the solver takes it."""

    given: list[Attributed]  # the two graphs, `comparable`
    graphs: tuple[Attributed, Attributed]  # and both directed or both not
    seeds: np.ndarray  # [k, 2]
    prior: sparse.csr_array | None

    @property
    def small(self) -> bool:
        return self.prior is None and is_small(*self.graphs)


def _for_each(given: Any, name: str, count: int, many: bool) -> Sequence[Any]:
    listed = [None] * count if given is None else given if many else [given]
    if not isinstance(listed, Sequence) or len(listed) != count:
        raise GraphError(f"for {count} pairs of graphs, {name} must be a list of as many")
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


def _untrained(tasks: list[Task], complete: bool, progress: bool) -> list[Match]:
    results: dict[int, Match] = {}
    with tqdm(total=len(tasks), disable=not progress, delay=3, leave=False, bar_format=_BAR) as bar:
        for group in grouped([task.graphs for task in tasks], [task.small for task in tasks]):
            end = len(results) + len(group)

            def report(share: float, end: int = end) -> None:
                bar.update(min(share, end - bar.n))

            results |= zip(group, _batch([tasks[place] for place in group], complete, report), strict=True)
            report(len(group))
    return [results[place] for place in range(len(tasks))]


def _batch(tasks: list[Task], complete: bool, report: Report) -> Iterator[Match]:
    source, target, bounds = batch = batch_of([task.graphs for task in tasks])
    seeds = np.vstack([task.seeds + first for task, first in zip(tasks, bounds, strict=False)])
    image, entries, chances = solve(batch, seeds, tasks[0].prior, report)
    spans = [(slice(i0, i1), slice(j0, j1)) for (i0, j0), (i1, j1) in pairwise(bounds.tolist())]
    warnings = []
    for task, (rows, _) in zip(tasks, spans, strict=True):
        may_overlap = min(graph.nodes.count for graph in task.graphs) > PATTERN_NODES
        kept, warning = judged(image[rows], Chances(*(part[rows] for part in chances)), may_overlap)
        image[rows][~(kept | complete)] = -1
        warnings.append(warning)

    ours, theirs = (_embed(joined(side)) for side in zip(*(task.given for task in tasks), strict=True))
    theirs *= entries.sum(0)[:, None]
    plan = sparse.csr_array(entries)
    scored = zip(tasks, spans, warnings, qualities(source, target, image, bounds), strict=True)
    for task, (rows, columns), warning, measures in scored:
        joint = np.concatenate([ours[rows].sum(0), theirs[columns].sum(0)], dtype=np.float32)
        block, vector = _block(plan, rows, columns), torch.from_numpy(joint)
        own = np.where(image[rows] < 0, -1, image[rows] - columns.start)
        first, second = task.graphs
        more = measures._asdict() | {"warning": warning, "_graphs": task.graphs}
        yield Match.of(own, block, vector, first.names, second.names, chances.right[rows], **more)


def _block(plan: sparse.csr_array, rows: slice, columns: slice) -> torch.Tensor:
    """One pair's part of a batch's plan. Unless it is large, it is dense."""
    shape = rows.stop - rows.start, columns.stop - columns.start
    starts = plan.indptr[rows.start : rows.stop + 1]
    values, own_columns = (part[starts[0] : starts[-1]] for part in (plan.data, plan.indices))
    places = np.repeat(np.arange(shape[0]), np.diff(starts)), own_columns - columns.start
    if math.prod(shape) > DENSE_PAIRS:
        entries = torch.from_numpy(np.array(places)), torch.from_numpy(values)
        return torch.sparse_coo_tensor(*entries, shape, check_invariants=True).coalesce()
    dense = np.zeros(shape, np.float32)
    dense[places] = values
    return torch.from_numpy(dense)
