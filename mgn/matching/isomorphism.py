"""An exact match of two graphs that are the same but for their nodes' order.

In a regular graph all nodes look alike to their neighbours, so no local score tells them apart. This
search pairs two nodes, refines the colours of the rest (Weisfeiler and Leman), and takes back a pair that
fails. Unlike networkx's VF2, it can be told when to give up.
"""

from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Sequence

BUDGET = 3_000_000  # visits to a node or an arc's end: a second or two


def find_isomorphism(
    marks: Sequence[Hashable], arcs: Sequence[Sequence[int]], kinds: Sequence[Hashable]
) -> list[int] | None:
    """For each node of the first graph its node in the second, or None if none was found.

    Args:
        marks: of the n nodes of the first graph, then of the n of the second. Only equal marks may match.
        arcs, kinds: the tail and head of each arc of both, numbered as in ``marks``, and its kind.
    """
    size = len(marks) // 2
    around: list[list[tuple[int, int]]] = [[] for _ in marks]
    for (tail, head), kind in zip(arcs, numbered(kinds), strict=True):
        around[tail].append((2 * kind, head))
        around[head].append((2 * kind + 1, tail))
    rounds = BUDGET // (len(marks) + 2 * len(arcs))
    choices: list[Iterator[list[int]]] = [iter([numbered(marks)])]
    while choices and rounds > 0:
        colours = next(choices[-1], None)
        if colours is None:
            choices.pop()
            continue
        while rounds > 0 and Counter(colours[:size]) == Counter(colours[size:]):
            rounds -= 1
            refined = numbered(
                (colour, *sorted((kind, colours[other]) for kind, other in links))
                for colour, links in zip(colours, around, strict=True)
            )
            if max(refined) > max(colours):
                colours = refined
            elif max(colours) < size - 1:
                choices.append(_pairings(colours, size))
                break
            else:
                return [colours.index(colour, size) - size for colour in colours[:size]]
    return None


def _pairings(colours: list[int], size: int) -> Iterator[list[int]]:
    """Each way to give a new colour to one node that has look-alikes, and to one of its candidates."""
    _, colour = min((count, colour) for colour, count in Counter(colours[:size]).items() if count > 1)
    node, new = colours.index(colour), max(colours) + 1
    for candidate in range(size, 2 * size):
        if colours[candidate] == colour:
            yield [new if index in (node, candidate) else old for index, old in enumerate(colours)]


def numbered(items: Iterable[Hashable]) -> list[int]:
    """Equal items get one number, from 0 up."""
    numbers: dict[Hashable, int] = {}
    return [numbers.setdefault(item, len(numbers)) for item in items]
