"""The candidate edges that a program needs from a photograph, with their features."""

import torch

from executor.library.edge_labels import says_belongs, says_has
from mgn.datasets.gqa.scenes import SIDES
from mgn.perception.photographs import network
from mgn.perception.photographs.appearance import centres, pair_features
from mgn.perception.photographs.examination import Examination
from mgn.perception.photographs.network import CandidateFeatures
from mgn.perception.photographs.roles import step_roles
from mgn.perception.photographs.sighting import DetectedObjects
from programs.program import Program

_MOST_EDGES = 500  # per relation
_PER_WIDTH = 25.0  # log-odds of "to the left of", for centres that are the picture's width apart
_OWNING = "belonging_to", "owners_of", "with_"  # name prefixes of the ownership operations
_OWNERSHIPS = 3  # the number of relations offered to those operations, in each direction


def _relations(program: Program, counts: dict[str, int]) -> dict[str, int]:
    """Map each relation that the program needs to its role. ``counts`` are the training frequencies."""
    relations = {
        relation: network.OPTION if step.options[1:] else role
        for step, role in zip(program.steps, step_roles(program), strict=True)
        if step.operation in ("relate", "subjects", "objects", "relation")
        for relation in [option.word for option in step.options] or [step.value]
    }
    if not any(step.operation.startswith(_OWNING) for step in program.steps):
        return relations
    common = sorted(counts, key=lambda word: -counts[word])
    owning = [word for says in (says_has, says_belongs) for word in [*filter(says, common)][:_OWNERSHIPS]]
    return dict.fromkeys(owning, network.TESTED) | relations


def candidate_edges(
    sighting: DetectedObjects, program: Program, examination: Examination
) -> tuple[list[tuple[int, str, int]], CandidateFeatures]:
    """Return the candidate edges, as (subject, relation, reference), and their features."""
    relations = _relations(program, sighting.network.config.relations)
    words, ends = list(relations), sighting.ends
    guesses = sighting.relation_guesses(words) if words else torch.zeros(len(ends), 0)
    across = centres(sighting.boxes)[ends, 0].diff()[:, 0]  # [pairs]: how far the reference is to the right
    by_boxes = torch.full_like(guesses, torch.nan)
    for sign, word in zip((1, -1), SIDES, strict=True):
        # Training graphs annotate left and right for only some pairs, so the priors would miss many.
        if relations.get(word) in (network.TESTED, network.OPTION):
            odds, column = _PER_WIDTH * sign * across, words.index(word)
            guesses[:, column], by_boxes[:, column] = odds.clamp(-8, 2) - 2, odds.sigmoid()
    best, pairs = guesses.T.topk(min(_MOST_EDGES, len(ends)), dim=1)  # [relations, edges]
    subjects, references = ends[pairs].unbind(2)
    table = torch.full((len(words), len(sighting.boxes), len(sighting.boxes)), -torch.inf)
    table[:, ends[:, 0], ends[:, 1]] = guesses.T
    counts = torch.tensor([float(sighting.network.config.relations.get(word, 0)) for word in words])
    numbers = [
        best + 2,
        best - best[:, :1],
        best - table.amax(2).gather(1, subjects),
        best - table.amax(1).gather(1, references),
        sighting.distinctness[subjects] + 2,
        sighting.distinctness[references] + 2,
        best[:, :1].expand_as(best) + 2,
        counts.log1p()[:, None].expand_as(best) - 6,
    ]
    geometry = pair_features(sighting.boxes[subjects], sighting.boxes[references])
    replies = torch.zeros(*best.shape, network.EXAMINED_EDGE)
    for row, word in enumerate(words):
        replies[row] = examination.edge_features(word, ends[pairs[row]])
    features = torch.cat([torch.stack(numbers, dim=2) / 3, geometry, replies], dim=2).flatten(0, 1)
    count = best.shape[1]
    edges = [
        (subject, word, reference)
        for word, own, others in zip(words, subjects.tolist(), references.tolist(), strict=True)
        for subject, reference in zip(own, others, strict=True)
    ]
    roles = torch.tensor(list(relations.values()), dtype=torch.long).repeat_interleave(count)
    rows = roles.new_tensor([1 + sighting.vocabulary.relation_rows.get(word, -1) for word in words])
    fixed = by_boxes.T.gather(1, pairs).flatten()
    return edges, CandidateFeatures(features, roles, 0 * roles, rows.repeat_interleave(count), fixed)
