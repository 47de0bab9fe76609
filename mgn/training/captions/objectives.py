"""The losses of the models that judge captions."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits, softplus

from mgn.evaluation.captions import log_odds, margins
from mgn.reasoners.paper.caption_classifier import CaptionClassifier
from mgn.synthesis.captions import Caption
from mgn.training.engine.loop import Objective
from mgn.training.engine.sharing import batch_mean, in_parts
from mgn.training.matching import matching_loss


class TruthObjective(Objective):
    """Binary cross-entropy of a caption's truth (section 3.2). An example is a scene with its captions.

    Args:
        views: each scene in the form that the network reads.
    """

    def __init__(
        self,
        network: nn.Module,
        views: Sequence[Any],
        training: Sequence[Caption],
        validation: Sequence[Caption],
    ) -> None:
        super().__init__()
        self.network, self.views, self.validation = network, views, validation
        by_scene = defaultdict(list)
        for caption in training:
            by_scene[caption.scene].append(caption)
        self.examples = list(by_scene.values())
        self.size = len(self.examples)

    def forward(self, indices: np.ndarray) -> Mapping[str, Tensor]:
        return self._losses([caption for index in indices for caption in self.examples[index]])

    def _losses(self, captions: Sequence[Caption]) -> dict[str, Tensor]:
        return {"loss": _cross_entropy(log_odds(self.network, captions, self.views), captions)}

    def validate(self) -> Mapping[str, float]:
        def measure(part: slice) -> list[float]:
            return margins(self.network, self.validation[part], self.views).tolist()

        margin = torch.tensor(in_parts(measure, len(self.validation)))
        accuracy, loss = (margin > 0).double().mean().item(), softplus(-margin).mean().item()
        # The loss only decides between equal accuracies.
        return {"score": accuracy - 1e-6 * loss, "accuracy": accuracy, "loss": loss}


class GroundedTruthObjective(TruthObjective):
    """The truth loss plus the likelihood of each mention's objects (section 4.2.1).

    Each caption must be a single claim.
    """

    network: CaptionClassifier

    def _losses(self, captions: Sequence[Caption]) -> dict[str, Tensor]:
        claims = [self.network.read(caption.text)[0] for caption in captions]
        matching = self.network.match(claims, [self.views[caption.scene] for caption in captions])
        gold, labelled = np.zeros(matching.plan.shape, bool), np.zeros(matching.unmatched.shape, bool)
        for row, (caption, claim) in enumerate(zip(captions, claims, strict=True)):
            for node, objects in zip(claim.objects, caption.referents, strict=True):
                labelled[row, node] = True
                gold[row, node, [index * self.network.stride for index in objects]] = True
        grounding = matching_loss(matching, gold, labelled)
        truth = _cross_entropy(self.network.judge(matching), captions)
        return {"loss": truth + grounding, "truth": truth, "grounding": grounding}


def _cross_entropy(logits: Tensor, captions: Sequence[Caption]) -> Tensor:
    truths = logits.new_tensor([caption.truth for caption in captions])
    return batch_mean(binary_cross_entropy_with_logits(logits, truths), len(captions))
