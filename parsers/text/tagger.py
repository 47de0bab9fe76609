"""A text parser for any words: it learns from data which are names, labels and relations."""

import re
import unicodedata
from collections.abc import Sequence
from typing import Literal

import numpy as np
import torch
from torch import Tensor, nn

from parsers.graphs.graph import Graph
from parsers.text.lexicon import GRAMMAR, check_question
from parsers.text.linker import text_graph
from parsers.text.vectors import WordVectors
from programs.generator.lstm import LSTM
from programs.phrase import Phrase, Span
from programs.world import World

Kind = Literal["name", "label", "relation"]
KINDS: tuple[Kind, ...] = ("name", "label", "relation")
TAGS = 1 + 2 * len(KINDS)  # any other word; then for each kind its first word, and a further one
Stretch = tuple[int, int, Kind]  # its first word, and the one after its last

_WORD = re.compile(r"['’]s\b|n['’]t\b|[^\W_]+(?=n['’]t\b)|[^\W_]+(?:-[^\W_]+)*|,", re.IGNORECASE)
_SYMBOL_WIDTH = 32


def split_words(text: str) -> tuple[list[str], list[Span]]:
    found = list(_WORD.finditer(text))
    words = [unicodedata.normalize("NFKC", word[0]).lower().replace("’", "'") for word in found]
    return ["not" if word == "n't" else word for word in words], [word.span() for word in found]


def tags_of(stretches: Sequence[Stretch], length: int) -> np.ndarray:
    tags = np.zeros(length, np.int64)
    for start, end, kind in stretches:
        tags[start:end] = 2 + 2 * KINDS.index(kind)
        tags[start] -= 1
    return tags


def stretches_of(tags: Sequence[int]) -> list[Stretch]:
    stretches: list[Stretch] = []
    for place, tag in enumerate(tags):
        kind = KINDS[(tag - 1) // 2]
        if tag and tag % 2 == 0 and stretches and stretches[-1][1:] == (place, kind):
            stretches[-1] = (stretches[-1][0], place + 1, kind)
        elif tag:
            stretches.append((place, place + 1, kind))
    return stretches


def phrases_of(words: Sequence[str], spans: Sequence[Span], stretches: Sequence[Stretch]) -> list[Phrase]:
    """A name and the labels right before it make one mention. Any other label is a mention of its own."""
    starting = {start: (end, kind) for start, end, kind in stretches}
    phrases: list[Phrase] = []
    place = 0
    while place < len(words):
        end, kind = starting.get(place, (place + 1, "word"))
        said, span = tuple(words[place:end]), (spans[place][0], spans[end - 1][1])
        if kind == "word":
            phrases.append(Phrase("word", said, span))
        elif kind == "relation":
            phrases.append(Phrase("spatial", said, span, " ".join(said)))
        else:
            phrase = Phrase("mention", said, span, values=((kind, " ".join(said), span),))
            while kind == "name" and (taken := _labels_before(phrases)):
                label = phrases[-taken]
                del phrases[-taken:]
                span = label.span[0], span[1]
                phrase = Phrase(
                    "mention", label.words + phrase.words, span, values=label.values + phrase.values
                )
            phrases.append(phrase)
        place = end
    return phrases


def _labels_before(phrases: list[Phrase]) -> int:
    """How many of the last phrases are a label, and perhaps its comma."""
    taken = 2 if phrases and phrases[-1].words == (",",) else 1
    is_label = len(phrases) >= taken and [value[0] for value in phrases[-taken].values] == ["label"]
    return taken if is_label else 0


class Tagger(nn.Module):
    """A bidirectional LSTM over each word's pretrained vector, its symbol, and the lists that it is on."""

    def __init__(self, world: World, vectors: WordVectors, vocabulary: Sequence[str], width: int) -> None:
        super().__init__()
        self._matrix, self._scale = vectors.matrix, vectors.width**0.5
        self._symbols = {word: row for row, word in enumerate(vocabulary, 1)}
        members = frozenset().union(*map(world.covered, world.classes))
        self._lists = (
            GRAMMAR,
            world.classes,
            members,
            {word for label in members for word in label.split()[:-1]},
        )
        self.embed_symbol = nn.Embedding(1 + len(vocabulary), _SYMBOL_WIDTH, padding_idx=0)
        self.dropout = nn.Dropout(0.15)
        self.lstm = LSTM(vectors.width + _SYMBOL_WIDTH + len(self._lists), width, bidirectional=True)
        self.choose = nn.Linear(2 * width, TAGS)

    def forward(self, texts: Sequence[Sequence[str]]) -> Tensor:
        """The tags' logits for the words of one text after another: [words, TAGS]."""
        device, words = self.choose.weight.device, [word for text in texts for word in text]
        listed = np.array([[word in known for known in self._lists] for word in words], np.float32)
        symbols = torch.tensor([self._symbols.get(word, 0) for word in words], device=device)
        if self.training:  # so that it also learns to read words that have no symbol
            symbols = symbols * (torch.rand(len(words), device=device) > 0.2)
        fixed = torch.as_tensor(np.hstack([self._matrix(words) * self._scale, listed]), device=device)
        inputs = self.dropout(torch.cat([fixed, self.embed_symbol(symbols)], dim=1))
        lengths = [len(text) for text in texts]
        packed = nn.utils.rnn.pack_sequence(list(inputs.split(lengths)), enforce_sorted=False)
        states, _ = nn.utils.rnn.pad_packed_sequence(self.lstm(packed)[0], batch_first=True)
        real = torch.arange(states.shape[1], device=device) < torch.tensor(lengths, device=device)[:, None]
        return self.choose(states[real])

    def parse(self, text: str) -> Graph:
        check_question(text)
        return self.parse_all([text])[0]

    @torch.no_grad()
    def parse_all(self, texts: Sequence[str]) -> list[Graph]:
        split = [split_words(text) for text in texts]
        worded = [words for words, _ in split if words]
        tags = iter(self(worded).argmax(1).tolist() if worded else ())
        return [
            text_graph(phrases_of(words, spans, stretches_of([next(tags) for _ in words])), text)
            for text, (words, spans) in zip(texts, split, strict=True)
        ]
