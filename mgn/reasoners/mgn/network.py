"""The trainable parts of MGN, and how questions and scenes become their tensors."""

from collections.abc import Iterable, Sequence

import numpy as np
import torch
from torch import Tensor, nn

from executor.scene import Scene
from mgn.reasoners.mgn.grounding import IndexedScene, make_grounding
from mgn.reasoners.mgn.settings import UNKNOWN, MGNConfig
from parsers.graphs.graph import Graph
from parsers.graphs.scene_graph import scene_graph
from programs.catalogue import END
from programs.generator.inputs import FILTERS, PLAIN, RELATION, Inputs
from programs.generator.network import Generator
from programs.phrase import Phrase
from programs.sketch import Sketch, tokens_of, write_out

MARKERS = ("<pad>", UNKNOWN, "<mention>", "<plural>", "<spatial>", "<matching>")


def words_of(phrases: Iterable[Phrase], pointers: bool) -> set[str]:
    """What the vocabulary needs for these phrases, besides the markers."""
    spelt = ("word", "matching") if pointers else ("word", "matching", "spatial", "mention")
    return {word for phrase in phrases if phrase.kind in spelt for word in phrase.words}


class MGNNetwork(nn.Module):
    def __init__(self, config: MGNConfig) -> None:
        super().__init__()
        settings = config.settings
        self.world = config.world
        self.pointers = settings.generator.pointers
        self.symbols = {symbol: index for index, symbol in enumerate(config.vocabulary)}
        self.grounding = make_grounding(config)
        joint_width = 0 if self.grounding is None else 2 * settings.node_width
        self.generator = Generator(
            config.world.catalogue,
            len(config.vocabulary),
            settings.generator,
            joint_width,
            joint_width if settings.nodes else 0,
        )

    def index_scene(self, scene: Scene) -> IndexedScene | None:
        """A scene as `forward` takes it. A model without a graph has no use for it."""
        return None if self.grounding is None else self.grounding.features.index(scene_graph(scene))

    def forward(self, texts: Sequence[Graph], scenes: Sequence[IndexedScene | None]) -> Inputs:
        """What the generator reads for each pair."""
        slots = len(self.world.attributes)
        readings = [self._positions(text, slots) for text in texts]
        table = self._padded(readings, 5 + slots)  # [batch, length, fields]
        inputs = Inputs(table[:, :, :2], table[:, :, 2], table[:, :, 3] > 0, table[:, :, 5:])
        if self.grounding is None:
            return inputs
        matching = self.grounding(texts, scenes)
        nodes = nn.functional.pad(matching.nodes, (0, 0, 1, 0))  # row 0 is for positions with no node
        return inputs._replace(
            joint=matching.joint, nodes=nodes.gather(1, table[:, :, 4:5].expand(-1, -1, nodes.shape[2]))
        )

    def actions(self, sketches: Sequence[Sketch], texts: Sequence[Graph]) -> Tensor:
        """The actions that write each sketch: [batch, steps]."""
        ids, rows = self.world.catalogue.ids, []
        for sketch, text in zip(sketches, texts, strict=True):
            if self.pointers:
                pointers = [
                    len(ids) + place for place, phrase in enumerate(text.phrases) if phrase.kind != "word"
                ]
                row = [pointers[item] if isinstance(item, int) else ids[item.token] for item in sketch]
            else:
                row = [ids[token] for token in write_out(sketch, text.phrases, self.world)[0]]
            rows.append([(action,) for action in (*row, END)])
        return self._padded(rows, 1).squeeze(2)

    def sketch(self, actions: Sequence[int], text: Graph) -> Sketch:
        """The sketch that ``actions`` write."""
        catalogue = self.world.catalogue
        places = [place for place, phrase in enumerate(text.phrases) if phrase.kind != "word"]
        return tuple(
            catalogue.by_token[catalogue.tokens[action]]
            if action < len(catalogue.tokens)
            else places.index(action - len(catalogue.tokens))
            for action in actions
            if action > END
        )

    def _positions(self, text: Graph, slots: int) -> list[tuple[int, ...]]:
        """For each input position: two symbols, role, whether it is required, 1 + its node, tokens."""
        symbols, ids = self.symbols, self.world.catalogue.ids
        unknown, nothing = symbols[UNKNOWN], (0,) * slots
        objects = iter(text.objects)
        positions: list[tuple[int, ...]] = []
        for phrase in text.phrases:
            node = 1 + next(objects) if phrase.kind == "mention" else 0
            if phrase.kind == "word" or not self.pointers:
                positions += [
                    (symbols.get(word, unknown), 0, PLAIN, 0, node, *nothing) for word in phrase.words
                ]
                continue
            tokens = [ids[token] for token in tokens_of(phrase, self.world)]
            # A matching phrase may also ask for a comparison, so the decoder has to see its attribute.
            detail = (
                phrase.words[-1] if phrase.kind == "matching" else "<plural>" if phrase.plural else "<pad>"
            )
            role = FILTERS if phrase.kind == "mention" else RELATION
            required = bool(tokens) and phrase.kind != "matching"
            symbol = symbols[f"<{phrase.kind}>"], symbols.get(detail, unknown)
            positions.append((*symbol, role, required, node, *tokens, *nothing[len(tokens) :]))
        return positions or [(unknown, 0, PLAIN, 0, 0, *nothing)]

    def _padded(self, rows: Sequence[Sequence[tuple[int, ...]]], fields: int) -> Tensor:
        array = np.zeros((len(rows), max(map(len, rows)), fields), dtype=np.int64)
        for index, row in enumerate(rows):
            array[index, : len(row)] = row
        return torch.as_tensor(array, device=self.generator.embed_symbol.weight.device)
