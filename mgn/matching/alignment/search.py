"""The search for the likeliest assignment: first guesses, and ways to improve any assignment."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from mgn.matching.alignment import growth, likelihood, progress
from mgn.matching.alignment.anchors import anchors_of, candidates_of
from mgn.matching.alignment.crossover import crossed
from mgn.matching.alignment.likelihood import CERTAIN, Agreement, Model, link_counts
from mgn.matching.alignment.parallel import in_threads
from mgn.matching.alignment.plans import completed, shared
from mgn.matching.alignment.prior_strength import PriorStrength
from mgn.matching.alignment.problem import PATTERN_NODES, Problem, Side
from mgn.matching.alignment.sampling import log_likelihood, walk
from mgn.matching.alignment.signatures import signatures

CANDIDATES = 12  # the candidates per node that annealing tries
STATES = 14  # the number of temperatures in the shortest chain
_STAYING = 0.3, 0.3, 0.1, 0.02  # the share of good pairs that each child of a generation begins with
_GUIDE_WEIGHT = 0.6  # the weight of the signatures in growth, relative to the likelihood
_STARTS = 4  # the number of starts that are grown from patches
_PATCHES = 16, 64  # nodes, in the first and the second round of trials
_MOST_VOTES = 20_000  # for one node; denser graphs are not grown
_PATTERN_VOTES = 1e9  # over all trials of a pattern
_MOVES = 12  # the most moves that a node tries in a sweep
_NOISELESS = 4  # the factor on edge terms when an exact match shows that there is no noise
_WORK = 200_000  # tries for each node in a state, times the links of the source
_THREADED_LINKS = 3_000  # work on fewer links takes less time than threads would save
_REPORTED_MOVES = 5_000_000  # moves times links between two progress reports of a chain
_REPORTED_NODES = 2_000  # nodes that trial patches grow between two progress reports


class Search:
    """The search state for one problem. `refit` adapts its model to the best assignment so far.

    Temperatures are given in the model's ``unit``.
    """

    def __init__(self, problem: Problem, fits_exactly: bool = False) -> None:
        self.problem = self.posed = problem  # only `problem` is narrowed when that fits better
        self.sides = source, target = problem.source, problem.target
        # Whether edges can be more or less alike, as by their weights.
        self.graded = problem.shares_labels and ((problem.likeness > 0) & (problem.likeness < 1)).any()
        self.ratios = likelihood.ratios(problem)
        self.noiseless = fits_exactly and not problem.is_pattern  # a pattern may fit by chance
        self.prior_strength = PriorStrength(problem)
        self.model = self._model(self.ratios, Agreement())
        ours, theirs = signatures(problem)
        self.looks = [source.features, target.features] if source.features.size else [ours, theirs]
        self.candidates = candidates_of(problem, *self.looks)
        self.tried = self.candidates.nodes[:, :CANDIDATES].copy()
        self.anchors = anchors_of(problem, self.candidates)
        self.is_pattern = problem.is_pattern
        hub = max(200, int(target.degrees.mean() * 4))
        weight = 0.0 if self.is_pattern else _GUIDE_WEIGHT  # a pattern lacks its surroundings
        self.guide = growth.Guide(ours, theirs, weight, problem.directed, hub)
        # The cost of scoring a node's candidates: its neighbours times those of a neighbour's partner.
        self.votes = float(np.prod([_neighbour_degree(side.degrees, hub) for side in self.sides]))
        self.grows = self.is_pattern or self.votes <= _MOST_VOTES
        # The larger the graph, the fewer moves, generations, chains and rivals it gets.
        self.affordable = _WORK / (len(source.ends) + 4 * source.size)
        self.moves = int(np.clip(self.affordable, 4, _MOVES))

    def likelihood(self, image: np.ndarray, model: Model | None = None) -> float:
        """Score ``image``, by default with the current model. The bonus `CERTAIN` is left out."""
        model = model or self.model
        certain = np.count_nonzero((model.bonus == CERTAIN) & (image >= 0))
        return log_likelihood(*self.sides, model, image) - CERTAIN * certain

    def is_quick(self, nodes: float) -> bool:
        """Whether growing or annealing this many nodes takes only milliseconds."""
        return nodes * max(len(side.ends) / side.size for side in self.sides) < _THREADED_LINKS

    def counts(self, image: np.ndarray) -> np.ndarray:
        """Return the unweighted `link_counts` of ``image``, [n, 4]."""
        return link_counts(*self.sides, self.problem.likeness, image, np.ones(len(image)))

    def refit(self, image: np.ndarray) -> None:
        """Estimate the noise, the overlap and the worth of prior and signatures from ``image``."""
        if self.graded:
            self.problem = likelihood.sharpened(self.posed, image)
            self.ratios = likelihood.ratios(self.problem)
        self.model = self._model(self.ratios, likelihood.agreement_of(self.problem, image))
        if (image >= 0).any() and not self.is_pattern:
            # A prior that the match shows to be weak must not outweigh the edges.
            self._scale_prior(min(self.prior_strength.estimate(image) / self.model.unit, 1))
            # Where the graphs share only a part, right pairs have unlike surroundings.
            misfit = np.median(self.misfits(image)[image >= 0])
            trust = float(np.clip(1.5 / (misfit + 1e-9), 0.2, 1))
            self.guide = self.guide._replace(weight=_GUIDE_WEIGHT * trust)

    def try_also(self, candidates: np.ndarray) -> None:
        """From now on, annealing mostly tries the first of these ``candidates`` [n, k]."""
        self.tried = np.hstack([candidates[:, :CANDIDATES], self.tried[:, :4]], dtype=np.int32)

    def expect_close_weights(self) -> None:
        """Compare weights strictly until the next `refit`, to single out the right edge among many."""
        self.problem = likelihood.narrowed(self.posed, likelihood.NARROWER[-1])
        self.model = self._model(likelihood.ratios(self.problem), Agreement())

    def aim_at_overlap(self) -> None:
        """Maximise the edge overlap of unrelated graphs: all nodes are matched, and lost edges are cheap.

        Kept edges are then mostly due to chance, so the prior counts double.
        """
        model = self._model(self.ratios, Agreement(lost=0.7, gained=0.7))
        self.model = model._replace(bonus=np.full_like(model.bonus, CERTAIN))
        self._scale_prior(2)

    def misfits(self, image: np.ndarray) -> np.ndarray:
        """Return the distance between the signatures of each pair, [n]."""
        return np.linalg.norm(self.guide.ours - self.guide.theirs[image], axis=1)

    def grown_starts(
        self, effort: float = 1, unlike: Sequence[np.ndarray] = (), most: int = _STARTS
    ) -> list[np.ndarray]:
        """Grow images from the best patches that differ from earlier starts and from ``unlike``."""
        if not self.grows:
            return []
        starts: list[np.ndarray] = []
        seeds = np.where(self.problem.seeded, self.candidates.nodes[:, 0], -1)
        for patch in self._best_patches(effort, unlike):
            if _are_new(patch[None], starts)[0]:
                rows, columns = patch[patch[:, 0] >= 0].T
                image = seeds.copy()
                image[rows] = columns
                starts.append(self._grown(image, 0.1, 0))
                progress.advance()
            if len(starts) == (8 * most if self.is_pattern else most):
                break
        return starts

    def regrown(self, image: np.ndarray, seed: int) -> np.ndarray:
        """Return a child of ``image``, regrown from a few of the pairs whose edges agree."""
        if not self.grows:  # a high temperature breaks up pairs whose edges agree only by chance
            heat = float(np.sqrt(self.problem.source.degrees.mean()))
            return self.chain(image, [heat, heat, 0, 0], seed)[-1]
        kept, ours, theirs, _ = self.counts(image).T
        chances = _STAYING[seed % len(_STAYING)] * (kept / (ours + theirs - kept + 1)) ** 2
        stays = (np.random.default_rng(seed).random(len(image)) < chances) | self.problem.seeded
        return self.chain(self._grown(np.where(stays, image, -1), 2.0, seed), [0.3, 0.2, 0], seed)[-1]

    def improved(self, image: np.ndarray, stay: bool = False) -> tuple[np.ndarray, list[np.ndarray]]:
        """Cross ``image`` with its children until that stops helping. Return it and the last children.

        With ``stay``, children that share less than half of its pairs are ignored.
        """
        image = self.settled(image)
        for generation in range(int(np.clip(self.affordable, 4, 12))):
            self.refit(image)
            seeds = range(generation * len(_STAYING), (generation + 1) * len(_STAYING))
            children = in_threads(partial(self.regrown, image), seeds, self.is_quick(len(image)))
            before = self.likelihood(image)
            for child in children:
                if not stay or shared(image, child) >= 0.5:
                    image = self.crossed(image, child)
            if self.likelihood(image) - before < 0.002 * abs(before):
                break
        return image, children

    def annealed(self, image: np.ndarray) -> np.ndarray:
        """Anneal ``image`` repeatedly, each time twice as slowly, until that stops helping."""
        for doubling in range(6):
            temperatures = [*np.geomspace(0.45, 0.1, STATES << doubling), 0, 0]
            before = self.likelihood(image)
            image = self.crossed(image, self.chain(image, temperatures, doubling)[-1])
            if self.likelihood(image) - before < 0.005 * abs(before):
                break
        return image

    def filled(self, image: np.ndarray) -> np.ndarray:
        """Match as many of the unmatched nodes of ``image`` as possible, so as to keep the most edges."""
        source, target = self.sides
        held = np.flatnonzero(image >= 0)
        ours, theirs = source.classes.copy(), target.classes.copy()
        ours[held], theirs[image[held]] = -1, -2  # no move takes a partner from these
        sides = source._replace(classes=ours), target._replace(classes=theirs)
        model = self.model._replace(bonus=np.full(len(image), CERTAIN))
        nodes = np.flatnonzero(image < 0).astype(np.int32)
        temperatures = model.unit * np.array([*np.geomspace(0.4, 0.1, STATES), 0, 0])
        start = completed(image, source, target)
        return self._walk(sides, model, start, nodes, temperatures, 0)[-1]

    def crossed(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        return crossed(*self.sides, self.model, first, second)

    def settled(self, image: np.ndarray) -> np.ndarray:
        """``image`` after two sweeps that take only improving moves."""
        return self.chain(image, [0, 0], 0)[-1]

    def chain(
        self, image: np.ndarray, temperatures: list[float], seed: int, nodes: np.ndarray | None = None
    ) -> np.ndarray:
        """Run a Markov chain from ``image`` and return its states [temperatures, n].

        If ``nodes`` are given, only they propose moves.
        """
        nodes = (np.arange(len(image)) if nodes is None else nodes).astype(np.int32)
        heats, start = self.model.unit * np.array(temperatures, float), image.astype(np.int32)
        return self._walk(self.sides, self.model, start, nodes, heats, seed)

    def _walk(
        self,
        sides: tuple[Side, Side],
        model: Model,
        image: np.ndarray,
        nodes: np.ndarray,
        temperatures: np.ndarray,
        seed: int,
    ) -> np.ndarray:
        """Run `walk` a few temperatures at a time, so that a long chain reports progress."""
        length = 1 + _REPORTED_MOVES // (self.moves * (len(sides[0].ends) + len(nodes)) + 1)
        states = []
        for first in range(0, len(temperatures), length):
            part = temperatures[first : first + length]
            part_seed = seed if first == 0 else -1
            states.append(walk(*sides, model, image, nodes, self.tried, part, self.moves, part_seed))
            progress.advance(len(part) / STATES)
        return np.vstack(states)

    def _model(self, ratios: np.ndarray, agreement: Agreement) -> Model:
        model = likelihood.model_of(self.problem, ratios, agreement)
        if not self.noiseless:
            return model
        lost, gained = _NOISELESS * model.lost, _NOISELESS * model.gained
        return model._replace(gains=_NOISELESS * model.gains, lost=lost, gained=gained)

    def _scale_prior(self, factor: float) -> None:
        prior = self.problem.prior
        self.model = self.model._replace(prior=prior._replace(values=np.float32(factor) * prior.values))

    def _best_patches(self, effort: float, unlike: Sequence[np.ndarray]) -> np.ndarray:
        """Return trial patches [k, nodes, 2], best first. Each round keeps a quarter of the anchors."""
        n = self.problem.source.size
        count = int(effort * np.clip(max(n, 500) / 2 * (25 / max(self.votes, 25)) ** 0.75, 16, 4000))
        anchors = self._pattern_anchors() if self.is_pattern else self.anchors
        anchors = anchors[_are_new(anchors[:, None], unlike)][: None if self.is_pattern else count]
        for size in _PATCHES:
            trial = partial(growth.trials, *self.sides, self.model, self.guide, min(size, n))
            chunks = np.array_split(anchors, max(8, len(anchors) * size // _REPORTED_NODES))
            results = in_threads(trial, chunks, self.is_quick(len(anchors) * size))
            patches, scores = map(np.concatenate, zip(*results, strict=True))
            order = np.argsort(-scores, kind="stable")
            best = order[_are_new(patches[order], unlike)][: max(len(anchors) // 4, 6)]
            anchors, patches = anchors[best], patches[best]
        return patches

    def _grown(self, image: np.ndarray, jitter: float, seed: int) -> np.ndarray:
        start = image.astype(np.int32)
        return growth.grown(*self.sides, self.model, self.guide, start, self.anchors, jitter, seed)

    def _pattern_anchors(self) -> np.ndarray:
        """Return as many same-class pairs as the budget allows, by descending degree in the smaller graph."""
        source, target = self.sides
        rows, columns = np.nonzero(source.classes[:, None] == target.classes)
        degrees = source.degrees[rows] if source.size <= target.size else target.degrees[columns]
        count = int(np.clip(_PATTERN_VOTES / (self.votes * PATTERN_NODES**2 + 1), 100, 30_000))
        return np.column_stack([rows, columns])[np.argsort(-degrees, kind="stable")[:count]].astype(np.int32)


def _are_new(patches: np.ndarray, images: Sequence[np.ndarray]) -> np.ndarray:
    """Whether each of ``patches`` [k, nodes, 2] shares at most a fifth of its pairs with every image."""
    rows, columns = patches[..., 0], patches[..., 1]
    new = np.ones(len(patches), bool)
    for image in images:
        new &= 5 * ((image[rows] == columns) & (rows >= 0)).sum(1) <= (rows >= 0).sum(1)
    return new


def _neighbour_degree(degrees: np.ndarray, most: int) -> float:
    """The mean degree at the end of a link, counted up to ``most``."""
    return float((degrees * degrees.clip(max=most)).sum() / max(degrees.sum(), 1))
