"""The search for the likeliest assignment: first guesses, and ways to improve any assignment."""

from functools import partial

import numpy as np

from mgn.matching.alignment import growth, likelihood
from mgn.matching.alignment.anchors import anchors_of, candidates_of
from mgn.matching.alignment.crossover import crossed
from mgn.matching.alignment.likelihood import CERTAIN, Agreement, link_counts
from mgn.matching.alignment.plans import completed
from mgn.matching.alignment.problem import PATTERN_NODES, Problem
from mgn.matching.alignment.sampling import log_likelihood, walk
from mgn.matching.alignment.signatures import signatures
from mgn.matching.alignment.threads import in_threads

CANDIDATES = 12  # of a node, that annealing tries most
STATES = 14  # of the shortest chain, as it cools
_STAYING = 0.3, 0.3, 0.1, 0.02  # the share of good pairs that each child of a generation begins with
_GUIDE_WEIGHT = 0.6
_STARTS = 4
_PATCHES = 16, 64  # nodes, in the first and the second round of trials
_MOST_VOTES = 20_000  # for one node; denser graphs are not grown
_PATTERN_VOTES = 1e9
_MOVES = 12
_WORK = 200_000  # tries for each node in a state, times the links of the source


class Search:
    """Holds the model, which `refit` adapts to the best assignment so far. Temperatures are in its unit."""

    def __init__(self, problem: Problem) -> None:
        self.problem = self.posed = problem  # the first gets a narrower likeness, if that fits better
        self.sides = source, target = problem.source, problem.target
        # Whether edges can be more or less alike, as by their weights.
        self.graded = problem.shares_labels and ((problem.likeness > 0) & (problem.likeness < 1)).any()
        self.ratios = likelihood.ratios(problem)
        self.model = likelihood.model_of(problem, self.ratios, Agreement())
        ours, theirs = signatures(problem)
        self.looks = [source.features, target.features] if source.features.size else [ours, theirs]
        self.candidates = candidates_of(problem, *self.looks)
        self.tried = self.candidates.nodes[:, :CANDIDATES].copy()
        self.anchors = anchors_of(problem, self.candidates)
        self.is_pattern = problem.is_pattern
        hub = max(200, int(target.degrees.mean() * 4))
        weight = 0.0 if self.is_pattern else _GUIDE_WEIGHT  # a pattern lacks its surroundings
        self.guide = growth.Guide(ours, theirs, weight, problem.directed, hub)
        # What it takes to weigh a node's partners: its neighbours, times those of a neighbour's partner.
        self.votes = float(np.prod([_neighbour_degree(side.degrees, hub) for side in self.sides]))
        self.grows = self.is_pattern or self.votes <= _MOST_VOTES
        self.affordable = _WORK / (len(source.ends) + 4 * source.size)
        self.moves = int(np.clip(self.affordable, 4, _MOVES))

    def likelihood(self, image: np.ndarray) -> float:
        """Nodes that must have a partner gain nothing by having one."""
        certain = np.count_nonzero((self.model.bonus == CERTAIN) & (image >= 0))
        return log_likelihood(*self.sides, self.model, image) - CERTAIN * certain

    def counts(self, image: np.ndarray) -> np.ndarray:
        return link_counts(*self.sides, self.problem.likeness, image, np.ones(len(image)))

    def refit(self, image: np.ndarray) -> None:
        if self.graded:
            self.problem = likelihood.sharpened(self.posed, image)
            self.ratios = likelihood.ratios(self.problem)
        agreement = likelihood.agreement_of(self.problem, image)
        self.model = likelihood.model_of(self.problem, self.ratios, agreement)
        if (image >= 0).any() and not self.is_pattern:
            # Where the graphs share only a part, right pairs have unlike surroundings.
            misfit = np.median(self.misfits(image)[image >= 0])
            trust = float(np.clip(1.5 / (misfit + 1e-9), 0.2, 1))
            self.guide = self.guide._replace(weight=_GUIDE_WEIGHT * trust)

    def try_also(self, candidates: np.ndarray) -> None:
        """From now on, annealing mostly tries the first of these ``candidates`` [n, k]."""
        self.tried = np.hstack([candidates[:, :CANDIDATES], self.tried[:, :4]], dtype=np.int32)

    def expect_close_weights(self) -> None:
        """Until the next `refit`. Among many edges, only a narrow likeness singles out the right one."""
        self.problem = likelihood.narrowed(self.posed, likelihood.NARROWER[-1])
        self.model = likelihood.model_of(self.problem, likelihood.ratios(self.problem), Agreement())

    def aim_at_overlap(self) -> None:
        """For graphs in which nothing corresponds: every node gets a partner, and broken edges cost little.

        Edges are then kept by chance, and say less, so the prior counts double.
        """
        model = likelihood.model_of(self.problem, self.ratios, Agreement(lost=0.7, gained=0.7))
        prior = model.prior._replace(values=2 * model.prior.values)
        self.model = model._replace(bonus=np.full_like(model.bonus, CERTAIN), prior=prior)

    def misfits(self, image: np.ndarray) -> np.ndarray:
        """[n]: the distance of each pair's signatures."""
        return np.linalg.norm(self.guide.ours - self.guide.theirs[image], axis=1)

    def grown_starts(self, effort: int = 1) -> list[np.ndarray]:
        """Assignments that grow from the best small patches, each unlike those before it."""
        if not self.grows:
            return []
        n = self.problem.source.size
        count = effort * int(np.clip(max(n, 500) / 2 * (25 / max(self.votes, 25)) ** 0.75, 16, 4000))
        anchors = self._pattern_anchors() if self.is_pattern else self.anchors[:count]
        for size in _PATCHES:
            trial = partial(growth.trials, *self.sides, self.model, self.guide, min(size, n))
            results = in_threads(trial, np.array_split(anchors, 8))
            patches, scores = map(np.concatenate, zip(*results, strict=True))
            best = np.argsort(-scores, kind="stable")[: max(len(anchors) // 4, 6)]
            anchors, patches = anchors[best], patches[best]

        starts: list[np.ndarray] = []
        seeds = np.where(self.problem.seeded, self.candidates.nodes[:, 0], -1)
        for patch in patches:
            rows, columns = patch[patch[:, 0] >= 0].T
            if all((start[rows] == columns).mean() <= 0.2 for start in starts):
                image = seeds.copy()
                image[rows] = columns
                starts.append(self._grown(image, 0.1, 0))
            if len(starts) == (_STARTS if not self.is_pattern else 8 * _STARTS):
                break
        return starts

    def regrown(self, image: np.ndarray, seed: int) -> np.ndarray:
        """A child of ``image``: a few of the pairs whose edges agree stay, and the rest is found anew."""
        if not self.grows:  # heat undoes what edges that agree only by chance hold together
            heat = float(np.sqrt(self.problem.source.degrees.mean()))
            return self.chain(image, [heat, heat, 0, 0], seed)[-1]
        kept, ours, theirs, _ = self.counts(image).T
        chances = _STAYING[seed % len(_STAYING)] * (kept / (ours + theirs - kept + 1)) ** 2
        stays = (np.random.default_rng(seed).random(len(image)) < chances) | self.problem.seeded
        return self.chain(self._grown(np.where(stays, image, -1), 2.0, seed), [0.3, 0.2, 0], seed)[-1]

    def improved(self, image: np.ndarray) -> tuple[np.ndarray, list[np.ndarray]]:
        """``image``, crossed with its children for as long as that helps; and the last children."""
        image = self.settled(image)
        for generation in range(int(np.clip(self.affordable, 4, 12))):
            self.refit(image)
            seeds = range(generation * len(_STAYING), (generation + 1) * len(_STAYING))
            children, before = in_threads(partial(self.regrown, image), seeds), self.likelihood(image)
            for child in children:
                image = self.crossed(image, child)
            if self.likelihood(image) - before < 0.002 * abs(before):
                break
        return image, children

    def annealed(self, image: np.ndarray) -> np.ndarray:
        """Each chain cools twice as slowly as the last, for as long as that pays."""
        for doubling in range(6):
            temperatures = [*np.geomspace(0.45, 0.1, STATES << doubling), 0, 0]
            before = self.likelihood(image)
            image = self.crossed(image, self.chain(image, temperatures, doubling)[-1])
            if self.likelihood(image) - before < 0.005 * abs(before):
                break
        return image

    def filled(self, image: np.ndarray) -> np.ndarray:
        """``image``, with partners for as many further nodes as can have one, which keep the most edges."""
        source, target = self.sides
        held = np.flatnonzero(image >= 0)
        ours, theirs = source.classes.copy(), target.classes.copy()
        ours[held], theirs[image[held]] = -1, -2  # no move takes a partner from these
        sides = source._replace(classes=ours), target._replace(classes=theirs)
        model = self.model._replace(bonus=np.full(len(image), CERTAIN))
        nodes = np.flatnonzero(image < 0).astype(np.int32)
        temperatures = model.unit * np.array([*np.geomspace(0.4, 0.1, STATES), 0, 0])
        start = completed(image, source, target)
        return walk(*sides, model, start, nodes, self.tried, temperatures, self.moves, 0)[-1]

    def crossed(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        return crossed(*self.sides, self.model, first, second)

    def settled(self, image: np.ndarray) -> np.ndarray:
        return self.chain(image, [0, 0], 0)[-1]

    def chain(
        self, image: np.ndarray, temperatures: list[float], seed: int, nodes: np.ndarray | None = None
    ) -> np.ndarray:
        """The states [temperatures, n] of a walk from ``image``, in which all nodes move, or ``nodes``."""
        nodes = (np.arange(len(image)) if nodes is None else nodes).astype(np.int32)
        heats, start = self.model.unit * np.array(temperatures, float), image.astype(np.int32)
        return walk(*self.sides, self.model, start, nodes, self.tried, heats, self.moves, seed)

    def _grown(self, image: np.ndarray, jitter: float, seed: int) -> np.ndarray:
        start = image.astype(np.int32)
        return growth.grown(*self.sides, self.model, self.guide, start, self.anchors, jitter, seed)

    def _pattern_anchors(self) -> np.ndarray:
        """The pairs of like class that can be afforded, the small graph's best connected nodes first."""
        source, target = self.sides
        rows, columns = np.nonzero(source.classes[:, None] == target.classes)
        degrees = source.degrees[rows] if source.size <= target.size else target.degrees[columns]
        count = int(np.clip(_PATTERN_VOTES / (self.votes * PATTERN_NODES**2 + 1), 100, 30_000))
        return np.column_stack([rows, columns])[np.argsort(-degrees, kind="stable")[:count]].astype(np.int32)


def _neighbour_degree(degrees: np.ndarray, most: int) -> float:
    """The mean degree at the end of a link, counted up to ``most``."""
    return float((degrees * degrees.clip(max=most)).sum() / max(degrees.sum(), 1))
