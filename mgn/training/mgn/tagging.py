"""The stage in which the tagger learns to find names, labels and relations."""

from collections.abc import Mapping, Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import PackedSequence, pack_padded_sequence, pad_packed_sequence

from mgn.training.engine.loop import Objective
from mgn.training.engine.sharing import replacing_forward, split_rows, whole_batch
from parsers.text.stretches import tags_of
from parsers.text.tagger import Tagger
from programs.generator.lstm import LSTM
from programs.phrase import Phrases


class Tagging(Objective):
    """The tagger's cross-entropy loss on each word's tag."""

    def __init__(self, tagger: Tagger, examples: Sequence[Phrases], validation: Sequence[Phrases]) -> None:
        super().__init__()
        self.tagger, self.examples, self.validation = tagger.requires_grad_(True), examples, validation
        self.size = len(examples)

    def forward(self, indices: np.ndarray) -> Mapping[str, Tensor]:
        # Every process takes the whole batch, so that it draws the dropout masks that a single one would.
        texts, tags = zip(*(tags_of(self.examples[index]) for index in whole_batch(indices)[0]), strict=True)
        with replacing_forward({self.tagger.lstm: self._split_lstm}):
            logits = self.tagger(texts)
        loss = nn.functional.cross_entropy(
            logits, torch.as_tensor(np.concatenate(tags), device=logits.device)
        )
        return {"loss": loss}

    def _split_lstm(self, texts: PackedSequence) -> tuple[PackedSequence]:
        """Run the tagger's LSTM, with the texts divided among the processes."""

        def states(padded: Tensor, lengths: Tensor) -> Tensor:
            packed = pack_padded_sequence(padded, lengths, batch_first=True, enforce_sorted=False)
            return pad_packed_sequence(LSTM.forward(self.tagger.lstm, packed)[0], batch_first=True)[0]

        padded, lengths = pad_packed_sequence(texts, batch_first=True)
        whole = split_rows(states)(padded, lengths)  # [texts, longest, 2 × width]
        return (pack_padded_sequence(whole, lengths, batch_first=True, enforce_sorted=False),)

    def validate(self) -> Mapping[str, float]:
        """Measure the share of texts in which every word is tagged correctly."""
        texts, tags = zip(*map(tags_of, self.validation), strict=True)
        found = self.tagger(texts).argmax(1).cpu().split([len(text) for text in texts])
        return {"score": sum(map(np.array_equal, found, tags)) / len(texts)}
