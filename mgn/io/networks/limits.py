"""Size limits for graphs. Readers check them before they build anything."""

from collections.abc import Iterator
from itertools import islice

import numpy as np

from parsers.graphs.exchange import GraphError

MOST_NODES, MOST_EDGES = 500_000, 10_000_000
MOST_DRAWN = 400  # nodes per graph
_FIRST_LOOK = 2 * MOST_NODES  # names read before the first check, which catches most oversized files


def check_size(nodes: int, edges: int = 0) -> None:
    for count, most, what in ((nodes, MOST_NODES, "nodes"), (edges, MOST_EDGES, "edges")):
        if count > most:
            raise GraphError(f"a graph has {count:,} {what} or more, and at most {most:,} can be matched")


def check_listed_size(ends: Iterator[str], ordered: bool) -> None:
    """Check an edge list's size quickly, by counting the distinct hashes of its nodes and edges.

    Args:
        ends: the source and the target of each row, in turn.
        ordered: whether an edge differs from its reverse.
    """
    hashes = np.fromiter(map(hash, islice(ends, _FIRST_LOOK)), np.int64)
    check_size(_count_distinct(hashes))
    hashes = np.concatenate([hashes, np.fromiter(map(hash, ends), np.int64)])
    sources, targets = hashes[::2], hashes[1::2]
    check_size(_count_distinct(hashes), _count_distinct(sources + (3 if ordered else 1) * targets))


def _count_distinct(values: np.ndarray) -> int:
    ordered = np.sort(values)  # much quicker than np.unique
    return int(np.count_nonzero(ordered[1:] != ordered[:-1])) + bool(len(values))
