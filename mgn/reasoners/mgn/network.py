"""The trainable parts of MGN, and how questions and scenes become their tensors."""

from collections.abc import Iterable, Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from executor.scene import Scene
from mgn.matching.encoders import EncoderFactory
from mgn.reasoners.mgn.caption_judge import CaptionJudge
from mgn.reasoners.mgn.grounding import IndexedScene, make_grounding, make_soft_matcher
from mgn.reasoners.mgn.settings import UNKNOWN, MGNConfig
from parsers.graphs.graph import Graph
from parsers.graphs.scene_graph import scene_graph
from parsers.text.symbols import symbols_of
from parsers.text.tagger import Tagger
from parsers.text.vectors import WordVectors
from programs.catalogue import END, PAD
from programs.generator.inputs import FILTERS, PLAIN, RELATION, Inputs
from programs.generator.network import Generator
from programs.phrase import Phrase
from programs.sketch import Sketch, tokens_of, write_out

MARKERS = ("<pad>", UNKNOWN, "<mention>", "<plural>", "<spatial>", "<matching>")


def words_of(phrases: Iterable[Phrase], pointers: bool) -> set[str]:
    """What the vocabulary needs for these phrases, besides the markers."""
    spelt = ("word", "matching") if pointers else ("word", "matching", "spatial", "mention")
    return {word for phrase in phrases if phrase.kind in spelt for word in phrase.words}


class _Position(NamedTuple):
    """One position of the generator's `Inputs`."""

    symbols: tuple[int, int]
    role: int
    required: bool
    expansion: tuple[int, ...]
    node_row: int  # 1 + its node in the text's graph, or 0
    words: str = ""


class MGNNetwork(nn.Module):
    def __init__(self, config: MGNConfig, encoder: EncoderFactory | None = None) -> None:
        super().__init__()
        settings = config.settings
        self.world = config.world
        self.catalogue = config.world.catalogue_of(config.tokens or config.world.catalogue.tokens)
        ids = [config.world.catalogue.ids.get(token, PAD) for token in self.catalogue.tokens]
        self._world_ids = None if ids == list(range(len(ids))) else np.array(ids)
        self.pointers, self.wording = settings.generator.pointers, config.wording
        self.symbols = {symbol: index for index, symbol in enumerate(config.vocabulary)}
        self.vectors = WordVectors(config.vector_words, settings.vector_width) if config.world.open else None
        self.tagger: Tagger | None = None
        if self.vectors is not None:
            self.tagger = Tagger(config.world, self.vectors, config.vocabulary, settings.tagger_width)
        # With exact grounding the matching is an input to the generator. With soft, it runs the program.
        self.grounding = None if config.is_soft else make_grounding(config, encoder)
        self.matcher = make_soft_matcher(config, self.vectors, encoder) if config.is_soft else None
        joint_width = 0 if self.grounding is None else 2 * settings.node_width
        node_width = self.vectors.width if self.vectors else joint_width * settings.nodes
        self.generator = Generator(
            self.catalogue, len(config.vocabulary), settings.generator, joint_width, node_width
        )
        counts = *config.label_counts.items(), *config.relation_counts.items()
        self.judge = CaptionJudge(counts) if config.world.open else None

    def index_scene(self, scene: Scene) -> IndexedScene | None:
        """A scene as `forward` takes it. A model without a graph has no use for it."""
        return None if self.grounding is None else self.grounding.features.index(scene_graph(scene))

    def world_ids(self, tokens: Tensor) -> np.ndarray:
        """The generator's token ids as the batch engine knows them."""
        ids = tokens.cpu().numpy()
        return ids if self._world_ids is None else self._world_ids[ids]

    def forward(self, texts: Sequence[Graph], scenes: Sequence[IndexedScene | None]) -> Inputs:
        """What the generator reads for each pair."""
        rows = [self._positions(text) for text in texts]
        lengths = torch.tensor([len(row) for row in rows], device=self._device)
        mask = torch.arange(max(map(len, rows)), device=self._device) < lengths[:, None]  # [batch, length]
        positions = [position for row in rows for position in row]

        def padded(numbers: Iterable[int]) -> Tensor:
            """[batch, length, numbers for each position]"""
            flat = torch.as_tensor(np.fromiter(numbers, np.int64), device=self._device).view(
                len(positions), -1
            )
            return flat.new_zeros(*mask.shape, flat.shape[1]).masked_scatter_(mask[:, :, None], flat)

        inputs = Inputs(
            symbols=padded(chain.from_iterable([position.symbols for position in positions])),
            roles=padded([position.role for position in positions]).squeeze(2),
            required=padded([position.required for position in positions]).squeeze(2).bool(),
            expansions=padded(chain.from_iterable([position.expansion for position in positions])),
        )
        if self.vectors is not None:  # any word may come, so the generator also reads its pretrained vector
            said = self.vectors([position.words for position in positions])
            return inputs._replace(nodes=said.new_zeros(*mask.shape, said.shape[1]).index_put((mask,), said))
        if self.grounding is None:
            return inputs
        matching = self.grounding(texts, scenes)
        nodes = nn.functional.pad(matching.nodes, (0, 0, 1, 0))  # row 0 is for positions with no node
        node_rows = padded([position.node_row for position in positions]).expand(-1, -1, nodes.shape[2])
        return inputs._replace(joint=matching.joint, nodes=nodes.gather(1, node_rows))

    def actions(self, sketches: Sequence[Sketch], texts: Sequence[Graph]) -> Tensor:
        """The actions that write each sketch: [batch, steps]."""
        ids, rows = self.catalogue.ids, []
        for sketch, text in zip(sketches, texts, strict=True):
            if self.pointers:
                pointers = [
                    len(ids) + place for place, phrase in enumerate(text.phrases) if phrase.kind != "word"
                ]
                row = [pointers[item] if isinstance(item, int) else ids[item.token] for item in sketch]
            else:
                row = [ids[token] for token in write_out(sketch, text.phrases, self.world)[0]]
            rows.append(torch.tensor([*row, END]))
        return nn.utils.rnn.pad_sequence(rows, batch_first=True).to(self._device)

    def sketch(self, actions: Sequence[int], text: Graph) -> Sketch:
        """The sketch that ``actions`` write."""
        catalogue = self.catalogue
        places = [place for place, phrase in enumerate(text.phrases) if phrase.kind != "word"]
        return tuple(
            catalogue.by_token[catalogue.tokens[action]]
            if action < len(catalogue.tokens)
            else places.index(action - len(catalogue.tokens))
            for action in actions
            if action > END
        )

    @property
    def _device(self) -> torch.device:
        return self.generator.embed_symbol.weight.device

    def _positions(self, text: Graph) -> list[_Position]:
        symbols, ids = self.symbols, self.catalogue.ids
        unknown, nothing = symbols[UNKNOWN], (PAD,) * max(len(self.world.attributes), 1)
        objects = iter(text.objects)
        if self.wording is not None and text.phrases:
            return list(map(self._as_typed, text.phrases, symbols_of(text.phrases, self.world)))
        positions = []
        for phrase in text.phrases:
            node_row = 1 + next(objects) if phrase.kind == "mention" else 0
            if phrase.kind == "word" or not self.pointers:
                for word in phrase.words:
                    positions.append(
                        _Position((symbols.get(word, unknown), 0), PLAIN, False, nothing, node_row, word)
                    )
                continue
            if self.world.open:  # every phrase then leads from a set to a set, and has no token ids
                detail = "<name>" if phrase.values and phrase.values[-1][0] == "name" else phrase.words[-1]
                marks = symbols[f"<{phrase.kind}>"], symbols.get(detail, unknown)
                positions.append(_Position(marks, FILTERS, False, nothing, 0, " ".join(phrase.words)))
                continue
            tokens = [ids[token] for token in tokens_of(phrase, self.world)]
            if phrase.kind == "matching":  # it may also ask for a comparison, which needs its attribute
                detail = phrase.words[-1]
            else:
                detail = "<plural>" if phrase.plural else "<pad>"
            positions.append(
                _Position(
                    symbols=(symbols[f"<{phrase.kind}>"], symbols.get(detail, unknown)),
                    role=FILTERS if phrase.kind == "mention" else RELATION,
                    required=bool(tokens) and phrase.kind != "matching",
                    expansion=(*tokens, *nothing[len(tokens) :]),
                    node_row=node_row,
                )
            )
        return positions or [_Position((unknown, 0), PLAIN, False, nothing, 0)]

    def _as_typed(self, phrase: Phrase, symbols: tuple[str, str]) -> _Position:
        """A relation need not be pointed at: "left of" may be part of "to the left of all the cubes"."""
        unknown = self.symbols[UNKNOWN]
        marks = self.symbols.get(symbols[0], unknown), self.symbols.get(symbols[1], unknown)
        tokens = [self.catalogue.ids[token] for token in tokens_of(phrase, self.world)]
        role = {"word": PLAIN, "mention": FILTERS}.get(phrase.kind, RELATION)
        expansion = *tokens, *[PAD] * (len(self.world.attributes) - len(tokens))
        return _Position(marks, role, role == FILTERS and bool(tokens), expansion, 0)
