"""Per-sample measurements of whether each of DEAL's losses has its intended effect (section V-E)."""

import random
from collections import defaultdict
from collections.abc import Sequence
from functools import partial

import numpy as np
import torch

from mgn.nn.disentanglement import draw_donors, draw_kept
from mgn.nn.equivariance import Equivariance
from mgn.reasoners.deal.reasoner import DEAL
from mgn.training.deal.examples import DEALExample, as_tensors
from mgn.training.deal.objective import weighed

SAMPLES, _BATCH = 1000, 50


@torch.no_grad()
def probe(model: DEAL, examples: Sequence[DEALExample], rounds: int) -> dict[str, np.ndarray]:
    """Measure ω of ``vision`` and of ``language``, and ``phi``, for each of up to `SAMPLES` examples.

    ``relative_phi`` is φ over the variance of the outputs, since drawing all outputs together lowers φ too.
    Every model gets the same samples, kept positions, donors, partners and replaced positions.
    """
    network, values = model.network, defaultdict(list)
    examples = random.Random(0).sample(examples, min(len(examples), SAMPLES))
    for start in range(0, len(examples), _BATCH):
        torch.manual_seed(start)
        batch, credits = as_tensors(model, examples[start : start + _BATCH])
        result = network(batch)
        for name, part, encoder, features, rows in (
            ("vision", network.vision_decoding, network.encoders.vision, result.vision, batch.picture_of),
            ("language", network.language_decoding, network.encoders.language, result.language, slice(None)),
        ):
            drift = part.drift(encoder, features, draw_kept(features.mask), draw_donors(features))
            values[name].append(drift[rows])

        both, concepts = result.both, result.visual_concepts
        fuse = partial(network.fuse, visual_concepts=concepts)
        outputs, weights = weighed(network, both, concepts, credits)
        values["phi"].append(Equivariance(rounds).phi(fuse, both, outputs, weights).mean(0))
        values["outputs"].append(outputs)
    found = {name: torch.cat(parts).cpu().numpy() for name, parts in values.items()}
    return found | {"relative_phi": found["phi"] / found.pop("outputs").var(0).mean()}
