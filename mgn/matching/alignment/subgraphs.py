"""Subgraph isomorphism by backtracking with forward checking, smallest domain first."""

import numpy as np
from numba.extending import register_jitable

from mgn.matching.alignment.problem import Side
from mgn.matching.attributed import found_in, row_codes
from programs.compiling import compiled, copy_into

MOST = 2_000  # the most occurrences that are listed
_SAMPLING = 20_000_000  # pairs of nodes, over all searches in a random order
_AFTER_FIRST = 3_000_000  # the checks spent on further occurrences once one is found


def find_occurrences(source: Side, target: Side, induced: bool, budget: int) -> tuple[np.ndarray, bool]:
    """Find occurrences of the source in the target, within ``budget`` checks of a candidate.

    Returns images [k, n] that preserve classes and kinds, and whether they are all that exist or at least a
    fair sample.

    Args:
        induced: whether the target must have no further edge between those nodes.
    """
    if not (found_in(source.classes, target.classes).all() and found_in(source.kinds, target.kinds).all()):
        return np.zeros((0, source.size), np.int32), True
    twins = _twins(source)

    def search(order: np.ndarray, budget: int, most: int) -> tuple[np.ndarray, bool]:
        allowed = (source.classes[:, None] == target.classes[order]) & (
            source.degrees[:, None] <= target.degrees[order]
        )
        domains = order.astype(np.int32)[np.argsort(~allowed, axis=1, kind="stable")]
        return _search(source, target, domains, allowed.sum(1), twins, induced, budget, most)

    images, fair = search(np.argsort(-target.degrees, kind="stable"), budget, MOST)
    if len(images) and not fair:
        # These have their first nodes in common. Searches in other orders give a fairer sample.
        rng, samples = np.random.default_rng(0), np.clip(_SAMPLING // (source.size * target.size), 2, 40)
        others = [search(rng.permutation(target.size), _AFTER_FIRST, 1)[0] for _ in range(samples)]
        images, fair = np.vstack([images[:: 1 + len(images) // 4], *others]), any(map(len, others))
    # The search assigns twins in only one order. Each rotation of that order is an occurrence too.
    turned = np.arange(source.size)
    for twin in np.flatnonzero(np.bincount(twins) > 1):
        turned[twins == twin] = np.roll(turned[twins == twin], 1)
    turns = [images]
    for _ in range(min(np.lcm.reduce(np.bincount(twins)), 60) - 1):
        turns.append(turns[-1][:, turned])
    return np.vstack(turns), fair


def _twins(side: Side) -> np.ndarray:
    """Give interchangeable nodes the same number [n], so that a k-clique is not tried in k! orders."""
    numbers = np.arange(side.size)
    if side.size > 32:
        return numbers
    links = np.zeros((side.size, side.size), np.int64)
    hashes = np.random.default_rng(0).integers(1, 2**40, side.kinds.max(initial=0) + 1)
    np.add.at(links, (side.owners, side.ends), hashes[side.kinds])
    totals = links.sum(1)
    alike = (side.classes[:, None] == side.classes) & (totals[:, None] == totals)
    for first, second in zip(*np.nonzero(np.triu(alike, 1)), strict=True):
        swapped = np.arange(side.size)
        swapped[[first, second]] = second, first
        if numbers[second] == second and np.array_equal(links[np.ix_(swapped, swapped)], links):
            numbers[second] = first
    return row_codes(numbers[:, None])[0]


@register_jitable
def _mark(side: Side, node: int, spans: np.ndarray, on: bool) -> None:
    """Record in ``spans`` [nodes, 2] the range of links from ``node`` to each neighbour, or clear it."""
    for link in range(side.starts[node], side.starts[node + 1]):
        end = side.ends[link]
        if not on or spans[end, 1] == 0:
            spans[end, 0] = link * on
        spans[end, 1] = (link + 1) * on


@compiled(inline="always")
def _within(
    ours: np.ndarray, begin: int, end: int, theirs: np.ndarray, start: int, stop: int, induced: bool
) -> bool:
    """Whether one sorted range of kinds is contained in the other or, if ``induced``, equal to it."""
    if induced and end - begin != stop - start:
        return False
    for link in range(start, stop):
        if begin < end and ours[begin] == theirs[link]:
            begin += 1
    return begin == end


@compiled(nogil=True)
def _search(
    source: Side,
    target: Side,
    domains: np.ndarray,
    first_sizes: np.ndarray,
    twins: np.ndarray,
    induced: bool,
    budget: int,
    most: int,
) -> tuple[np.ndarray, bool]:
    """Return the images found, and whether the search was exhaustive.

    At each depth, node i may still go to ``domains[i, : sizes[depth, i]]``.
    """
    n, m = domains.shape
    sizes = np.empty((n + 1, n), np.int32)
    copy_into(sizes[0], first_sizes)
    image, taken = np.full(n, -1, np.int32), np.zeros(m, np.bool_)
    nodes, tried = np.full(n + 1, -1), np.zeros(n + 1, np.int64)
    ours, theirs = np.zeros((n, 2), np.int32), np.zeros((m, 2), np.int32)
    found, count = np.empty((most, n), np.int32), 0
    our_kinds, their_kinds = source.kinds, target.kinds
    depth = 0
    while depth >= 0 and budget > 0 and count < most:
        if depth == n:
            copy_into(found[count], image)
            count, depth, budget = count + 1, depth - 1, min(budget, _AFTER_FIRST)
            continue
        if nodes[depth] < 0:
            nodes[depth], tried[depth] = _most_constrained(source, sizes[depth], image), 0
        i = nodes[depth]
        if image[i] >= 0:
            taken[image[i]], image[i] = False, -1
        if tried[depth] == sizes[depth, i]:
            nodes[depth] = -1
            depth -= 1
            continue
        j = domains[i, tried[depth]]
        tried[depth] += 1
        budget -= 1
        if taken[j]:
            continue

        image[i], taken[j] = j, True
        _mark(source, i, ours, True)
        _mark(target, j, theirs, True)
        budget -= 2 * (n + target.starts[j + 1] - target.starts[j])
        fits = _within(our_kinds, ours[i, 0], ours[i, 1], their_kinds, theirs[j, 0], theirs[j, 1], induced)
        for k in range(n):
            size = sizes[depth, k]
            is_twin = twins[k] == twins[i]
            if fits and image[k] < 0 and (induced or is_twin or ours[k, 1] > 0):
                budget -= size
                for place in range(size - 1, -1, -1):
                    other = domains[k, place]
                    start, stop = theirs[other, 0], theirs[other, 1]
                    if (
                        taken[other]
                        or (is_twin and (k < i) != (other < j))
                        or not _within(our_kinds, ours[k, 0], ours[k, 1], their_kinds, start, stop, induced)
                    ):
                        size -= 1
                        domains[k, place], domains[k, size] = domains[k, size], other
                fits = size > 0
            sizes[depth + 1, k] = size
        _mark(source, i, ours, False)
        _mark(target, j, theirs, False)
        depth += fits
    return found[:count], depth < 0


@register_jitable
def _most_constrained(source: Side, sizes: np.ndarray, image: np.ndarray) -> int:
    """Return the free node with the fewest candidates per free neighbour."""
    best, least = -1, np.inf
    for node in range(len(image)):
        if image[node] < 0:
            free = 0.01
            for link in range(source.starts[node], source.starts[node + 1]):
                free += image[source.ends[link]] < 0
            if (sizes[node] - 1) / free < least:
                best, least = node, (sizes[node] - 1) / free
    return best
