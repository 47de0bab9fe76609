"""The input features of the confidence model, for each pair of a match."""

from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from mgn.matching.alignment.likelihood import link_counts, node_fits, similarities, usual_fit
from mgn.matching.alignment.prior_strength import PriorStrength
from mgn.matching.alignment.problem import Problem


class SearchEvidence(NamedTuple):
    """The result of a search, with the alternatives that it found along the way."""

    image: np.ndarray  # [n], with as many pairs as possible
    samples: np.ndarray  # [k, n]: likely assignments near the image
    repeats: np.ndarray  # [k, n]: the results of searches that were nearly independent of the image
    misfits: np.ndarray  # [n]: the distance of each pair's signatures, or 0 if there are none
    closeness: np.ndarray  # [n], of the closest rival, as in `rivals.RivalComparison`
    lead: np.ndarray  # [n]: the image's lead over the closest rival
    ties: np.ndarray  # [n]: the number of partners that the node has in the image and its tied rivals


def features(
    problem: Problem,
    evidence: SearchEvidence,
    bounds: np.ndarray,
    orbits: np.ndarray,
    plain_orbits: np.ndarray,
) -> np.ndarray:
    """Compute the confidence model's inputs, [n, features].

    Six statistics come for the pair, two neighbourhoods and its graph, then other pair and match features.

    Args:
        bounds: [graphs + 1, 2], where each graph's nodes begin in the source and in the target.
        orbits, plain_orbits: [n], the `equal_choices` of each pair with the prior and without it.
    """
    source, target, image = problem.source, problem.target, evidence.image
    matched, sizes = (image >= 0).astype(float), np.diff(bounds, axis=0)
    graph = np.repeat(np.arange(len(sizes)), sizes[:, 0])
    adjacency = sparse.csr_array((np.ones(len(source.ends)), source.ends, source.starts), (source.size,) * 2)

    def graph_sum(values: np.ndarray) -> np.ndarray:
        return np.bincount(graph, values * matched)[graph]

    def graph_mean(values: np.ndarray) -> np.ndarray:
        return graph_sum(values) / graph_sum(matched).clip(min=1)

    shares = [(images == image).mean(0) for images in (evidence.samples, evidence.repeats)]
    kept, ours, theirs, alike = link_counts(source, target, problem.likeness, image, matched).T
    degrees = source.degrees, target.degrees[image]
    signs = np.column_stack([
        *((share * orbits).clip(max=1) for share in shares),  # how often the pair or an equivalent recurs
        (evidence.samples >= 0).mean(0),  # how often the node has any partner
        (alike + 0.5) / (ours + theirs - kept + 1),  # the pair's own substructure score
        (kept + 0.5) / (np.minimum(*degrees) + 0.5),
        np.log1p(evidence.misfits),
    ])  # fmt: skip
    around, spread = [], np.column_stack([signs, np.ones(len(image))]) * matched[:, None]
    for step in range(1, 9):
        spread = (spread + adjacency @ spread) / (1 + source.degrees[:, None])
        around += [spread[:, :-1] / spread[:, -1:].clip(min=1e-9)] * (step in (2, 8))

    # The same counts, weighted by how often the pair at the link's other end recurs.
    firm = link_counts(source, target, problem.likeness, image, signs[:, 0] * signs[:, 1] * matched).T
    parts = connected_components(adjacency, directed=False)[1]
    feature_fits = node_fits(source.features, target.features, image[:, None])[:, 0]
    own = [
        *map(np.log1p, (kept, ours - kept, theirs - kept, np.minimum(*degrees), np.maximum(*degrees))),
        *map(np.log1p, (firm[0], firm[1] + firm[2] - 2 * firm[0], orbits)),
        *map(np.log, (plain_orbits / orbits, evidence.ties, 1 + evidence.lead, 1.003 - evidence.closeness)),
        evidence.closeness,
        np.log(1.02 - signs[:, 0]),
        np.bincount(parts)[parts] / sizes[graph, 0],
        # The last three describe the node's label, its features and the prior.
        np.log(np.bincount(target.classes)[target.classes[image]] / sizes[graph, 1].clip(min=1)),
        np.arcsinh(feature_fits - usual_fit(source.features, target.features)),
        np.log1p(similarities(problem.prior, image[:, None])[:, 0]),
    ]
    fewer, more = np.sort(sizes[graph].clip(min=1), axis=1).T
    lost, gained = (1 - graph_sum(kept) / graph_sum(links).clip(min=1) for links in (ours, theirs))
    overall = [
        *map(
            graph_mean,
            (evidence.closeness, np.log1p(evidence.lead), np.log(np.maximum(orbits, evidence.ties))),
        ),
        np.full(len(image), np.log(PriorStrength(problem).estimate(image))),
        np.sqrt(graph_mean(source.degrees / sizes[graph, 0])),
        np.log(fewer),
        np.log(more / fewer),
        np.minimum(lost, gained),
        np.maximum(lost, gained),
        np.log(graph_mean(kept) + 0.1),
        graph_mean(signs[:, 0] * signs[:, 1]),
        graph_mean((kept > 1) & (ours + theirs == 2 * kept)),
        np.sqrt(graph_mean(problem.seeded)),
        *map(graph_mean, own[-3:]),
    ]
    return np.column_stack([signs, *around, *map(graph_mean, signs.T), *own, *overall]).astype(np.float32)
