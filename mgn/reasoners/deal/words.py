"""DEAL's tokenisation and word embeddings, which are learned or come from a lexicon or from BERT."""

import re
from collections.abc import Collection, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import torch
from safetensors import SafetensorError
from torch import Tensor, nn

from mgn.io.hub import revision_of
from mgn.io.weights import unsaved
from mgn.reasoners.deal.lexicon import SharedLexicon
from programs.errors import InputError, require_extra


class TokenisedQuestion(NamedTuple):
    """A tokenised question, with the words that the model does not know."""

    words: list[str]
    ids: list[int]  # 0 is kept for padding
    unknown: tuple[str, ...] = ()


def split_words(question: str) -> list[str]:
    return re.findall(r"\w+|;", question.casefold())


def word_pairs(question: str) -> list[str]:
    """Return the question's bigrams, with an empty word before the first and after the last."""
    return [" ".join(pair) for pair in pairwise(["", *split_words(question), ""])]


def unfamiliar(question: str, reading: TokenisedQuestion, pairs: Collection[str]) -> str | None:
    """Return a warning if the question has unknown words, or bigrams outside the training ``pairs``."""
    if reading.unknown:
        return (
            f"the model does not know {', '.join(map(repr, reading.unknown))}, and may have misread the rest"
        )
    new = next((pair for pair in word_pairs(question) if pair not in pairs), None) if pairs else None
    if new is None:
        return None
    verb = "begins with" if new.startswith(" ") else "ends with" if new.endswith(" ") else "has"
    return f"the wording is new to the model: no question that it learned from {verb} {new.strip()!r}"


class LearnedWords(nn.Embedding):
    """Word embeddings that are learned from scratch."""

    def __init__(self, vocabulary: Sequence[str], width: int) -> None:
        super().__init__(1 + len(vocabulary), width)
        self.ids = {word: index for index, word in enumerate(vocabulary, 1)}

    def read(self, question: str) -> TokenisedQuestion:
        """Tokenise the question, leaving out unknown words."""
        words = split_words(question)
        known = [word for word in words if word in self.ids]
        unknown = tuple(dict.fromkeys(word for word in words if word not in self.ids))
        return TokenisedQuestion(known, [self.ids[word] for word in known], unknown)


class LexiconWords(nn.Embedding):
    """Learned offsets to the lexicon's fixed vectors of the commonest words. Other words share the id 1."""

    def __init__(self, vocabulary: Sequence[str], width: int, lexicon: SharedLexicon) -> None:
        super().__init__(2 + len(vocabulary), width)
        nn.init.normal_(self.weight, std=0.3)
        self.lexicon = lexicon
        self.ids = {word: index for index, word in enumerate(vocabulary, 2)}

    def read(self, question: str) -> TokenisedQuestion:
        """Tokenise the question. A known phrase is one token; an unknown word is embedded by spelling."""
        words = split_words(question)
        phrases = self.lexicon.phrases(words)
        unknown = (word for word in words if word not in self.ids and not self.lexicon.lists(word))
        return TokenisedQuestion(
            phrases, [self.ids.get(phrase, 1) for phrase in phrases], tuple(dict.fromkeys(unknown))
        )


class BertWords(nn.Module):
    """BERT's last hidden states, mapped to ``width``. BERT itself is neither tuned nor saved."""

    def __init__(self, name: str, width: int) -> None:
        super().__init__()
        with require_extra("transformers", "BERT"):
            from transformers import AutoModel, AutoTokenizer
        try:
            self.tokenizer: Any = AutoTokenizer.from_pretrained(name, revision=revision_of(name))
            with unsaved():
                bert = AutoModel.from_pretrained(name, revision=revision_of(name), use_safetensors=True)
        except (OSError, ValueError, SafetensorError) as error:
            raise InputError(f"{name}: cannot be loaded as BERT: {str(error).splitlines()[0]}") from None
        self._unregistered = (bert.eval().requires_grad_(False),)
        self.project = nn.Linear(bert.config.hidden_size, width)

    def read(self, question: str) -> TokenisedQuestion:
        ids = self.tokenizer(question)["input_ids"]
        return TokenisedQuestion(self.tokenizer.convert_ids_to_tokens(ids), [1 + index for index in ids])

    def forward(self, ids: Tensor) -> Tensor:
        """[batch, length] → [batch, length, width]"""
        bert = self._unregistered[0].to(ids.device)
        with torch.no_grad():
            states = bert(input_ids=(ids - 1).clamp(min=0), attention_mask=ids > 0).last_hidden_state
        return self.project(states)
