"""The candidate labels and edges that a program needs from a photograph."""

from typing import NamedTuple

import torch
from torch import Tensor

from mgn.perception.photographs.candidate_edges import candidate_edges
from mgn.perception.photographs.candidate_labels import CandidateLabels
from mgn.perception.photographs.examination import Examination
from mgn.perception.photographs.network import CalibratorEnsemble, CandidateFeatures
from mgn.perception.photographs.sighting import DetectedObjects
from programs.program import Program
from programs.shorthand import call
from programs.world import World


class CandidateFacts(NamedTuple):
    """A program's candidate labels, ordered by object, and candidate edges, with their features."""

    labels: list[tuple[int, str, str]]  # object, word, attribute
    arguments: list[int]  # for each label, the index of the program argument that it is a candidate for
    label_features: CandidateFeatures
    edges: list[tuple[int, str, int]]
    edge_features: CandidateFeatures


@torch.no_grad()
def candidates_of(
    sighting: DetectedObjects, program: Program, world: World, question: str = ""
) -> CandidateFacts:
    examination = Examination(sighting, program, world, question)
    examination.queue()
    labels = CandidateLabels(sighting, program, world, examination)
    edges = candidate_edges(sighting, program, examination)
    return CandidateFacts(labels.labels, labels.arguments, labels.features, *edges)


def presence_features(sighting: DetectedObjects, name: str, world: World) -> CandidateFeatures:
    """Return the features of the candidate labels for the question "Is there a <name>?"."""
    named = call(f"filter_name[{name}]", [call("scene", [], world)], world)
    return candidates_of(sighting, call("exist", [named], world).program, world).label_features


@torch.no_grad()
def presence_of(calibrator: CalibratorEnsemble, features: CandidateFeatures, objects: int) -> float:
    """Return the probability that some object has one of the labels from `presence_features`."""
    chances: Tensor = calibrator(features).view(objects, -1)
    return 1 - float((1 - chances.amax(1)).prod())
