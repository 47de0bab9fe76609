"""Graph isomorphism by individualisation and refinement.

In a regular graph all nodes look alike to their neighbours, so no local score tells them apart. This
search pairs two nodes, refines the colours of the rest (Weisfeiler and Leman), and backtracks if the pair
fails. Unlike networkx's VF2, it takes a limit on its work.
"""

import math
from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from mgn.matching.alignment.problem import Side

BUDGET = 3_000_000  # visits to a node or a link: a second or two
BUDGET_PER_LINK = 20


def find_isomorphism(source: Side, target: Side) -> np.ndarray | None:
    """Return an image [n] that preserves node classes and edge kinds, or None if none was found."""
    for part in ("classes", "kinds", "degrees"):
        if not np.array_equal(np.sort(getattr(source, part)), np.sort(getattr(target, part))):
            return None
    colouring = _Colouring(source, target)
    if not (colouring.refine_all() and colouring.search()):
        return None
    ours, theirs = np.split(np.array(colouring.colours), 2)
    return np.argsort(theirs)[ours]


def stable_colours(side: Side) -> np.ndarray:
    """Refine the node classes [n] until all nodes of a colour have equally many links to each colour."""
    colouring = _Colouring(side, side)
    colouring.budget = math.inf
    colouring.refine_all()
    return np.array(colouring.colours[: side.size])


def log_symmetries(side: Side) -> float:
    """Estimate the log of the number of automorphisms from the choices made in finding one."""
    colouring = _Colouring(side, side)
    colouring.refine_all()
    colouring.search()
    return colouring.log_choices


class _Colouring:
    """A joint colouring of the source's nodes and then the target's. Each colour has equally many of both."""

    def __init__(self, source: Side, target: Side) -> None:
        self.size = source.size
        self.budget: float = BUDGET + BUDGET_PER_LINK * (len(source.ends) + source.size)
        self.starts = [*source.starts[:-1].tolist(), *(target.starts + len(source.ends)).tolist()]
        self.ends = [*source.ends.tolist(), *(target.ends + self.size).tolist()]
        # A sum of random numbers stands for a multiset of kinds.
        kinds = np.concatenate([source.kinds, target.kinds])
        self.hashes = np.random.default_rng(0).integers(1, 2**62, kinds.max(initial=0) + 1)[kinds].tolist()
        self.colours = np.unique([source.classes, target.classes], return_inverse=True)[1].ravel().tolist()
        self.cells: list[tuple[set[int], set[int]]] = [(set(), set()) for _ in set(self.colours)]
        for node, colour in enumerate(self.colours):
            self.cells[colour][node >= self.size].add(node)
        self.parents = [-1] * len(self.cells)
        self.log_choices = 0.0

    def search(self) -> bool:
        """Pair nodes until each colour has one of each graph."""
        choices: list[tuple[int, int, Iterator[int]]] = []
        node = 0
        while node < self.size:
            if (alike := len(self.cells[self.colours[node]][0])) == 1:
                node += 1
                continue
            self.log_choices += math.log(alike)
            choices.append((node, len(self.cells), self._partners(self.colours[node])))
            while True:
                if not choices or self.budget < 0:
                    return False
                node, count, partners = choices[-1]
                self._merge_back(count)
                partner = next(partners, None)
                if partner is None:
                    choices.pop()
                elif self.refine([self._split([node, partner])]):
                    break
        return True

    def _partners(self, colour: int) -> Iterator[int]:
        """Yield the colour's target nodes lazily, since the first usually fits and there may be very many."""
        nodes = self.cells[colour][1]
        nodes.add(first := nodes.pop())
        yield first
        self.budget -= len(nodes)
        yield from nodes - {first}

    def refine_all(self) -> bool:
        return self.refine(list(range(len(self.cells))))

    def refine(self, queue: list[int]) -> bool:
        """Split colours by their links to the colours in ``queue``. Return False if the graphs differ."""
        while queue:
            sums: dict[int, int] = defaultdict(int)
            ours, theirs = self.cells[queue.pop()]
            for node in (*ours, *theirs):
                links = range(self.starts[node], self.starts[node + 1])
                self.budget -= 1 + len(links)
                for link in links:
                    sums[self.ends[link]] += self.hashes[link]
            groups = defaultdict(list)
            for node, total in sums.items():
                groups[self.colours[node], total].append(node)
            # The largest part comes last and keeps the colour, which spares visiting it again (Hopcroft).
            for group in sorted(groups.values(), key=len):
                if self.budget < 0 or 2 * sum(node < self.size for node in group) != len(group):
                    return False
                if len(group) < 2 * len(self.cells[self.colours[group[0]]][0]):
                    queue.append(self._split(group))
        return True

    def _split(self, nodes: list[int]) -> int:
        """Give a new colour to ``nodes``, which share a colour, and return it."""
        self.parents.append(self.colours[nodes[0]])
        self.cells.append((set(), set()))
        self._paint(nodes, len(self.cells) - 1)
        return len(self.cells) - 1

    def _merge_back(self, count: int) -> None:
        while len(self.cells) > count:
            self._paint([*self.cells[-1][0], *self.cells[-1][1]], self.parents.pop())
            self.cells.pop()

    def _paint(self, nodes: list[int], colour: int) -> None:
        for node in nodes:
            self.cells[self.colours[node]][node >= self.size].remove(node)
            self.cells[colour][node >= self.size].add(node)
            self.colours[node] = colour
