"""The learned, open-vocabulary text parser, which tags words as names, labels and relations."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor, nn

from parsers.graphs.graph import Graph
from parsers.text.lexicon import Lexicon, check_question
from parsers.text.linker import text_graph
from parsers.text.scene_phrases import ScenePhrase, with_phrases
from parsers.text.spelling import Speller
from parsers.text.stretches import TAGS, phrases_of, stretches_of, without_fragments
from parsers.text.vectors import WordVectors
from parsers.text.words import Word, split_words
from programs.generator.lstm import LSTM
from programs.memo import Memo
from programs.world import World

_SYMBOL_WIDTH = 32
_HIDDEN_SYMBOLS = 0.2  # the dropout rate of symbols, so that the tagger learns to read words without one


class WordReader:
    """Splits texts into words, and corrects typos to the ``known`` words."""

    def __init__(self, lexicon: Lexicon, known: Collection[str], dictionary: Collection[str]) -> None:
        self._spellings, self._dictionary = lexicon.equivalents, dictionary
        self._speller = Speller(known, lexicon.real_words)

    def __call__(
        self, text: str, kept: Collection[str] = ()
    ) -> tuple[list[Word], tuple[tuple[str, str], ...]]:
        """Return the words, and each correction as typed and as read. Words in ``kept`` are not corrected."""
        words, corrections = split_words(text, self._spellings), []
        for place, word in enumerate(words):
            if word.text in self._dictionary or word.text.removesuffix("s") in self._dictionary:
                continue
            if word.text not in kept and (mended := self._speller.mend(word.text)) != word.text:
                corrections.append((text[slice(*word.span)], mended))
                words[place] = word._replace(text=mended)
        return words, tuple(corrections)


class Tagger(nn.Module):
    """A bidirectional LSTM over each word's pretrained vector, its symbol, and the lists that it is on."""

    def __init__(
        self, world: World, vectors: WordVectors, vocabulary: Sequence[str], lexicon: Lexicon, width: int
    ) -> None:
        super().__init__()
        self._world, self._matrix, self._scale = world, vectors.matrix, vectors.width**0.5
        self._symbols = {word: row for row, word in enumerate(vocabulary, 1)}
        self._read = WordReader(lexicon, vocabulary, vectors.rows)
        members = frozenset().union(*map(world.covered, world.classes))
        modifiers = {word for label in members for word in label.split()[:-1]}
        self._lists = frozenset(lexicon.grammar), world.classes, members, modifiers
        self._features = Memo(self._fixed_features, 2**16)
        self.embed_symbol = nn.Embedding(1 + len(vocabulary), _SYMBOL_WIDTH, padding_idx=0)
        self.dropout = nn.Dropout(0.15)
        self.lstm = LSTM(vectors.width + _SYMBOL_WIDTH + len(self._lists), width, bidirectional=True)
        self.choose = nn.Linear(2 * width, TAGS)

    def _fixed_features(self, word: str) -> np.ndarray:
        listed = np.array([word in known for known in self._lists], np.float32)
        return np.concatenate([self._matrix([word])[0] * self._scale, listed])

    def forward(self, texts: Sequence[Sequence[str]]) -> Tensor:
        """Return the tag logits for the words of all the texts, concatenated: [words, TAGS]."""
        device, words = self.choose.weight.device, [word for text in texts for word in text]
        symbols = torch.as_tensor(np.array([self._symbols.get(word, 0) for word in words]), device=device)
        if self.training:
            symbols = symbols * (torch.rand(len(words), device=device) > _HIDDEN_SYMBOLS)
        fixed = torch.as_tensor(np.array([self._features(word) for word in words]), device=device)
        inputs = self.dropout(torch.cat([fixed, self.embed_symbol(symbols)], dim=1))
        lengths = torch.tensor([len(text) for text in texts])
        real = (torch.arange(int(lengths.max())) < lengths[:, None]).to(device)  # [texts, longest]
        padded = inputs.new_zeros(*real.shape, inputs.shape[1]).index_put((real,), inputs)
        packed = nn.utils.rnn.pack_padded_sequence(padded, lengths, batch_first=True, enforce_sorted=False)
        states, _ = nn.utils.rnn.pad_packed_sequence(self.lstm(packed)[0], batch_first=True)
        return self.choose(states[real])

    def parse(self, text: str) -> Graph:
        """Parse a text into a node for each mention and each of its words, and an edge for each relation."""
        check_question(text)
        return self.parse_all([text])[0]

    def parse_all(self, texts: Sequence[str], kept: Collection[str] = ()) -> list[Graph]:
        """Parse each text. ``kept`` are a scene's own words, which are never corrected."""
        return self.parse_for_scenes(texts, [kept] * len(texts), [()] * len(texts))

    def parse_for_scenes(
        self, texts: Sequence[str], kept: Sequence[Collection[str]], missed: Sequence[Sequence[ScenePhrase]]
    ) -> list[Graph]:
        """Parse each text with its own scene's ``kept`` words, and tag that scene's ``missed`` phrases."""
        read = list(map(self._read, texts, kept))
        spellings = [[word.text for word in words] for words, _ in read]
        graphs = []
        for row, tags in enumerate(self._tags(spellings)):
            text, (words, corrections), spelt = texts[row], read[row], spellings[row]
            stretches = with_phrases(stretches_of(tags), spelt, missed[row])
            stretches = without_fragments(stretches, spelt)
            phrases = phrases_of(words, stretches, self._world)
            loose = dict.fromkeys(phrase.words[0] for phrase in phrases if phrase.kind == "word")
            unknown = tuple(word for word in loose if word not in self._symbols)
            graphs.append(replace(text_graph(phrases, text), unknown_words=unknown, corrections=corrections))
        return graphs

    @torch.no_grad()
    def _tags(self, texts: Sequence[Sequence[str]]) -> list[list[int]]:
        """Tag the texts, batched by length, since the fast CPU LSTM does not accept ragged batches."""
        by_length = defaultdict(list)
        for row, words in enumerate(texts):
            by_length[len(words)].append(row)
        tags: dict[int, list[int]] = {}
        for length, rows in by_length.items():
            if length:
                best = self([texts[row] for row in rows]).argmax(1).view(len(rows), length)
                tags |= zip(rows, best.tolist(), strict=True)
        return [tags.get(row, []) for row in range(len(texts))]
