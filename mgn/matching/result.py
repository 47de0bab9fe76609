"""`Match`, the result of matching one pair of graphs."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field, fields
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy import sparse

from mgn.io.networks.limits import MOST_DRAWN
from mgn.matching.attributed import Attributed
from mgn.matching.drawing import draw_match
from parsers.graphs.exchange import GraphError

if TYPE_CHECKING:
    from torch import Tensor


@dataclass(frozen=True, eq=False)
class Match:
    """The node correspondence between two graphs, with its quality and confidence.

    Row ``i`` of the plan is ``source_nodes[i]``, and column ``j`` is ``target_nodes[j]``.
    """

    assignment: dict[Hashable, Hashable]  # source node → target node
    unmatched_source: list[Hashable]
    unmatched_target: list[Hashable]
    _plan: Any = field(repr=False)  # a NumPy array, a SciPy COO array or a tensor; see `plan`
    _joint: Any = field(repr=False)  # a NumPy array or a tensor; see `joint`
    source_nodes: list[Hashable] = field(repr=False)
    target_nodes: list[Hashable] = field(repr=False)
    score: float | None = None  # from 0 to 1: the symmetric substructure score (S3)
    edges_kept: int | None = None  # source edges that lie on a target edge
    exact: bool | None = None  # whether the whole source occurs in the target, with equal attributes
    confidence: dict[Hashable, float] = field(
        default_factory=dict, repr=False
    )  # source node → the probability that its pair is right
    warning: str | None = None  # why the match is not to be trusted
    _graphs: tuple[Attributed, Attributed] | None = field(default=None, repr=False)

    @classmethod
    def of(
        cls,
        image: np.ndarray,
        plan: Any,
        joint: Any,
        sources: Sequence[Hashable],
        targets: Sequence[Hashable],
        confidence: np.ndarray | None = None,
        **more: Any,
    ) -> "Match":
        """Build a match from ``image`` [n], the index of each source node's target node, or -1.

        ``confidence`` [n] defaults to the plan's entries. ``more`` holds further fields.
        """
        rows = np.flatnonzero(image >= 0)
        assignment = {
            sources[row]: targets[column]
            for row, column in zip(rows.tolist(), image[rows].tolist(), strict=True)
        }
        chances = (
            [float(plan[row, image[row]]) for row in rows]
            if confidence is None
            else confidence[rows].tolist()
        )
        taken = set(assignment.values())
        return cls(
            assignment,
            [name for name in sources if name not in assignment],
            [name for name in targets if name not in taken],
            plan,
            joint,
            list(sources),
            list(targets),
            confidence=dict(zip(assignment, chances, strict=True)),
            **more,
        )

    @cached_property
    def plan(self) -> "Tensor":
        """The soft correspondence Φ, [n, m]. It is a sparse tensor for large graphs."""
        return _as_tensor(self._plan)

    @cached_property
    def joint(self) -> "Tensor":
        """The joint vector: the sum of [h_s, Φ h_t] over the source nodes."""
        return _as_tensor(self._joint)

    @property
    def image(self) -> np.ndarray:
        """The column of each row's partner, or -1, [n]."""
        columns = {name: column for column, name in enumerate(self.target_nodes)}
        found = (
            columns[self.assignment[name]] if name in self.assignment else -1 for name in self.source_nodes
        )
        return np.fromiter(found, np.int64)

    def to_json(self) -> dict[str, object]:
        """Return the match as JSON data. The assignment and confidence become lists, as keys must be text."""
        record = {
            part.name: getattr(self, part.name) for part in fields(self) if not part.name.startswith("_")
        }
        if sparse.issparse(self._plan):
            record["plan"] = {
                "indices": np.array(self._plan.coords).tolist(),
                "values": self._plan.data.tolist(),
            }
        else:
            record["plan"] = self._plan.tolist()
        listed = {"assignment": list(self.assignment.items()), "confidence": list(self.confidence.values())}
        return record | listed | {"joint": self._joint.tolist()}

    def draw(self) -> str:
        """Draw both graphs as SVG. Matched nodes have the same position and colour."""
        if self._graphs is None or not self._small:
            raise GraphError(
                f"only a result of match() with at most {MOST_DRAWN} nodes per graph can be drawn"
            )
        return draw_match(*self._graphs, self.image)

    def _repr_svg_(self) -> str | None:
        return self.draw() if self._graphs and self._small else None

    @property
    def _small(self) -> bool:
        return max(self._plan.shape) <= MOST_DRAWN


def _as_tensor(array: Any) -> "Tensor":
    import torch  # only a caller who reads a tensor waits for this import

    if not sparse.issparse(array):
        return torch.as_tensor(array)
    entries = torch.as_tensor(np.array(array.coords)), torch.as_tensor(array.data)
    return torch.sparse_coo_tensor(*entries, array.shape, check_invariants=True).coalesce()
