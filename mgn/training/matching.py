"""Fitting a matcher to a caller's own pairs of graphs."""

import tempfile
from collections.abc import Hashable, Mapping, Sequence

import numpy as np
import torch
from torch import Tensor

from mgn.matching.attributed import Attributed, comparable
from mgn.matching.lists import Graphs, paired
from mgn.matching.matcher import Matcher, Matching
from mgn.matching.pairs import as_tensors
from mgn.training.engine.loop import Objective, fit, open_run
from mgn.training.engine.schedule import Schedule
from mgn.training.engine.sharing import batch_mean
from parsers.graphs.exchange import GraphError

_CHECKED = 64  # how many pairs the validation loss is measured on


def fit_matcher(
    matcher: Matcher,
    sources: Graphs,
    targets: Graphs,
    assignments: Sequence[Mapping[Hashable, Hashable]] | Mapping[Hashable, Hashable],
    *,
    steps: int = 300,
    batch_size: int = 16,
    learning_rate: float = 3e-3,
    seed: int = 0,
    device: str = "cpu",
    devices: int | None = None,
    precision: str = "auto",
    progress: bool = True,
) -> float:
    """Train ``matcher`` in place on the likelihood of section 4.2.1, and return its loss on the first pairs.

    Args:
        assignments: for each pair, a mapping from source nodes to target nodes. The matcher learns to leave
            the other source nodes unmatched.
    """
    schedule = Schedule(steps, batch_size, learning_rate, validate_every=max(1, steps // 5))
    listed = [assignments] if isinstance(assignments, Mapping) else assignments
    objective = _Assignments(matcher, paired(sources, targets), listed)
    with (
        tempfile.TemporaryDirectory() as folder,
        open_run(folder, schedule, seed, device, progress, devices=devices, precision=precision) as run,
    ):
        return -fit(objective, schedule, run, "matcher")["score"]


def matching_loss(matching: Matching, gold: np.ndarray, labelled: np.ndarray | Tensor) -> Tensor:
    """Compute `Matching.loss` so that every labelled node counts equally, across all processes."""
    right, counted = (torch.as_tensor(mask, device=matching.plan.device) for mask in (gold, labelled))
    return batch_mean(matching.loss(right, counted), counted.sum())


class _Assignments(Objective):
    """The negative log-likelihood of the gold node assignments."""

    def __init__(
        self,
        matcher: Matcher,
        pairs: list[tuple[Attributed, Attributed]],
        assignments: Sequence[Mapping[Hashable, Hashable]],
    ) -> None:
        super().__init__()
        if not pairs or len(pairs) != len(assignments):
            raise GraphError(f"there are {len(pairs)} pairs of graphs, and {len(assignments)} assignments")
        graphs = comparable([graph for pair in pairs for graph in pair])
        self.matcher, self.size = matcher, len(pairs)
        self.pairs = list(zip(graphs[::2], graphs[1::2], strict=True))
        self.gold = []
        for number, (pair, assignment) in enumerate(zip(pairs, assignments, strict=True)):
            rows, cols = ({name: index for index, name in enumerate(graph.names)} for graph in pair)
            try:
                self.gold.append([(rows[source], cols[target]) for source, target in assignment.items()])
            except KeyError as name:
                raise GraphError(f"assignment {number} names {name}, which is not in its graph") from None

    def _match(self, indices: np.ndarray) -> tuple[Matching, np.ndarray]:
        device = self.matcher.unmatched_score.device
        matching = self.matcher(as_tensors([self.pairs[index] for index in indices], device))
        gold = np.zeros(matching.plan.shape, dtype=bool)
        for row, index in enumerate(indices):
            for source, target in self.gold[index]:
                gold[row, source, target] = True
        return matching, gold

    def forward(self, indices: np.ndarray) -> Mapping[str, Tensor]:
        matching, gold = self._match(indices)
        return {"loss": matching_loss(matching, gold, matching.vectors.source_mask)}

    def validate(self) -> Mapping[str, float]:
        matching, gold = self._match(np.arange(min(self.size, _CHECKED)))
        nodes = matching.vectors.source_mask
        return {"score": -matching.loss(torch.as_tensor(gold, device=nodes.device), nodes).item()}
