"""Encoding phrases as the generator's input, and converting between its actions and sketches."""

from collections.abc import Callable, Iterable, Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from executor.soft.scenes import padded
from mgn.reasoners.mgn.settings import UNKNOWN, MGNConfig
from parsers.text.vectors import WordVectors
from programs.catalogue import END, Catalogue
from programs.generator.inputs import FILTERS, PLAIN, RELATION, Inputs
from programs.phrase import LABEL, NAME, Phrase, Phrases
from programs.sketch import Sketch, write_out
from programs.terms import generic_nouns
from programs.world import World

Symbols = tuple[str, str]  # a kind or a word, and a detail


class Fusion(NamedTuple):
    """The matcher's vectors for a batch of questions and scenes, which the generator reads."""

    joint: Tensor  # h_st, [batch, width]
    mentions: Tensor  # [batch, mentions, width]: each mention's vector, concatenated with its match's


def symbols_of(phrases: Sequence[Phrase], world: World) -> list[Symbols]:
    """Return each phrase's two input symbols. Names and values are masked, so that wordings generalise."""
    return [
        (phrase.words[0], "<pad>") if phrase.kind == "word" else (f"<{phrase.kind}>", _detail(phrase, world))
        for phrase in phrases
    ]


def _detail(phrase: Phrase, world: World) -> str:
    kind = phrase.values[-1][0] if phrase.values else None
    if phrase.plural:
        return "<plural>"
    if kind in world.attributes or phrase.label in world.relations:
        return "<pad>"
    if kind == NAME:
        return "<name>"
    # The attribute of "the same color" is needed to compare, and a relation's preposition to link.
    return phrase.words[-1] if kind == LABEL or phrase.kind != "mention" else "<pad>"


def vocabulary_of(phrases: Iterable[Phrase], pointers: bool) -> set[str]:
    """Return the words of these phrases that a model with the rule-based parser needs, besides markers."""
    spelt = ("word", "matching") if pointers else ("word", "matching", "spatial", "mention")
    return {word for phrase in phrases if phrase.kind in spelt for word in phrase.words}


class InputEncoder:
    """Builds the generator's `Inputs`: a position per phrase with pointers, or per word as in the paper."""

    def __init__(self, config: MGNConfig, catalogue: Catalogue, vectors: WordVectors | None) -> None:
        self.world, self.catalogue, self.vectors = config.world, catalogue, vectors
        self.pointers = config.settings.generator.pointers
        self.generic = generic_nouns(self.world)
        self.rows = {symbol: row for row, symbol in enumerate(config.vocabulary)}
        self.symbols_of: Callable[[Sequence[Phrase], World], list[Symbols]] = symbols_of
        if config.settings.parser == "format-2":
            from mgn.migrations import everyday_symbols

            self.symbols_of = everyday_symbols.symbols_of

    def __call__(self, texts: Sequence[Phrases], fusion: Fusion | None, device: torch.device) -> Inputs:
        texts = [phrases or (Phrase("word", (UNKNOWN,)),) for phrases in texts]
        positions = padded([np.array(self._positions(phrases), np.int64) for phrases in texts], device)
        roles, required, mentions = positions[:, :, 2:].unbind(2)
        inputs = Inputs(positions[:, :, :2], roles, required.bool())
        if self.vectors is not None:
            distinct: dict[tuple[str, ...], int] = {}
            rows = [distinct.setdefault(phrase.words, len(distinct)) for phrase in chain.from_iterable(texts)]
            table = torch.as_tensor(
                self.vectors.matrix([" ".join(words) for words in distinct]), device=device
            )
            vectors = table.new_zeros(*roles.shape, table.shape[1])
            inputs = inputs._replace(vectors=vectors.index_put((inputs.mask,), table[np.array(rows)]))
        if fusion is not None:
            nodes = torch.nn.functional.pad(fusion.mentions, (0, 0, 1, 0))  # row 0 is for no mention
            places = mentions[:, :, None].expand(-1, -1, nodes.shape[2])
            inputs = inputs._replace(joint=fusion.joint, nodes=nodes.gather(1, places))
        return inputs

    def _positions(self, phrases: Phrases) -> list[tuple[int, int, int, int, int]]:
        """Return, per position: two symbols, a role, whether it must be pointed at, and 1 + its mention."""
        rows, unknown = self.rows, self.rows[UNKNOWN]
        positions, count = [], 0
        for phrase, (kind, detail) in zip(phrases, self.symbols_of(phrases, self.world), strict=True):
            count += phrase.kind == "mention"
            mention = count if phrase.kind == "mention" else 0
            if phrase.kind == "word" or not self.pointers:
                positions += [(rows.get(word, unknown), 0, PLAIN, 0, mention) for word in phrase.words]
                continue
            takes_object = phrase.kind == "matching" or phrase.label in self.world.relations
            required = phrase.kind == "spatial" or bool(phrase.values)
            symbols = rows.get(kind, unknown), rows.get(detail, unknown)
            positions.append((*symbols, RELATION if takes_object else FILTERS, required, mention))
        return positions

    def actions(self, sketches: Sequence[Sketch], texts: Sequence[Phrases], device: torch.device) -> Tensor:
        """Return the actions that write each sketch: [batch, steps]."""
        ids, rows = self.catalogue.ids, []
        for sketch, phrases in zip(sketches, texts, strict=True):
            if self.pointers:
                pointers = [len(ids) + place for place, phrase in enumerate(phrases) if phrase.kind != "word"]
                row = [pointers[item] if isinstance(item, int) else ids[item.token] for item in sketch]
            else:
                row = [ids[token] for token in write_out(sketch, phrases, self.world)[0]]
            rows.append(np.array([*row, END], np.int64))
        return padded(rows, device)

    def sketch(self, actions: Sequence[int], phrases: Phrases) -> Sketch:
        """Return the sketch that ``actions`` write, or an empty one if an action points at a plain word.

        That can happen when no action is allowed, because the generator then takes an arbitrary one.
        """
        catalogue, tokens = self.catalogue, len(self.catalogue.tokens)
        places = [tokens + place for place, phrase in enumerate(phrases) if phrase.kind != "word"]
        if any(action >= tokens and action not in places for action in actions):
            return ()
        return tuple(
            catalogue.by_token[catalogue.tokens[action]] if action < tokens else places.index(action)
            for action in actions
            if action > END
        )
