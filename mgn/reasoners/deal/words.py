"""A question's words as ids, and the ids as vectors: learned ones, or BERT's."""

import re
from collections.abc import Sequence
from typing import Any, NamedTuple

import torch
from safetensors import SafetensorError
from torch import Tensor, nn

from mgn.io.weights import unsaved
from programs.errors import InputError, require_extra


class Reading(NamedTuple):
    words: list[str]
    ids: list[int]  # 0 is kept for padding
    unknown: tuple[str, ...] = ()


def split_words(question: str) -> list[str]:
    return re.findall(r"\w+|;", question.casefold())


class LearnedWords(nn.Embedding):
    def __init__(self, vocabulary: Sequence[str], width: int) -> None:
        super().__init__(1 + len(vocabulary), width)
        self.ids = {word: index for index, word in enumerate(vocabulary, 1)}

    def read(self, question: str) -> Reading:
        """Unknown words are left out."""
        words = split_words(question)
        known = [word for word in words if word in self.ids]
        unknown = tuple(dict.fromkeys(word for word in words if word not in self.ids))
        return Reading(known, [self.ids[word] for word in known], unknown)


class BertWords(nn.Module):
    """BERT's last hidden states, mapped to ``width``. BERT itself is neither tuned nor saved."""

    def __init__(self, name: str, width: int) -> None:
        super().__init__()
        with require_extra("transformers", "BERT"):
            from transformers import AutoModel, AutoTokenizer
        try:
            self.tokenizer: Any = AutoTokenizer.from_pretrained(name)
            with unsaved():
                bert = AutoModel.from_pretrained(name, use_safetensors=True)
        except (OSError, ValueError, SafetensorError) as error:
            raise InputError(f"{name}: cannot be loaded as BERT: {str(error).splitlines()[0]}") from None
        self._unregistered = (bert.eval().requires_grad_(False),)
        self.project = nn.Linear(bert.config.hidden_size, width)

    def read(self, question: str) -> Reading:
        ids = self.tokenizer(question)["input_ids"]
        return Reading(self.tokenizer.convert_ids_to_tokens(ids), [1 + index for index in ids])

    def forward(self, ids: Tensor) -> Tensor:
        """[batch, length] → [batch, length, width]"""
        bert = self._unregistered[0].to(ids.device)
        with torch.no_grad():
            states = bert(input_ids=(ids - 1).clamp(min=0), attention_mask=ids > 0).last_hidden_state
        return self.project(states)
