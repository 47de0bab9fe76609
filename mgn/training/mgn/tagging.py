"""The stage in which the tagger learns to find names, labels and relations."""

from collections.abc import Mapping, Sequence

import numpy as np
import torch
from torch import Tensor, nn

from mgn.training.engine.loop import Objective
from mgn.training.engine.sharing import batch_mean
from parsers.text.stretches import tags_of
from parsers.text.tagger import Tagger
from programs.phrase import Phrases


class Tagging(Objective):
    def __init__(self, tagger: Tagger, examples: Sequence[Phrases], validation: Sequence[Phrases]) -> None:
        super().__init__()
        self.tagger, self.examples, self.validation = tagger.requires_grad_(True), examples, validation
        self.size = len(examples)

    def forward(self, indices: np.ndarray) -> Mapping[str, Tensor]:
        texts, tags = zip(*(tags_of(self.examples[index]) for index in indices), strict=True)
        logits = self.tagger(texts)
        loss = nn.functional.cross_entropy(
            logits, torch.as_tensor(np.concatenate(tags), device=logits.device)
        )
        return {"loss": batch_mean(loss, len(logits))}

    def validate(self) -> Mapping[str, float]:
        """The share of texts in which every word has its tag."""
        texts, tags = zip(*map(tags_of, self.validation), strict=True)
        found = self.tagger(texts).argmax(1).cpu().split([len(text) for text in texts])
        return {"score": sum(map(np.array_equal, found, tags)) / len(texts)}
