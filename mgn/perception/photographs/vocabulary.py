"""The words that a photograph is scored against: the network's own, and any that a question brings."""

from collections.abc import Sequence
from functools import partial

import torch
from torch import Tensor
from torch.nn.functional import normalize

from mgn.datasets.worlds import GQA, read_world
from mgn.perception.photographs.detector import WIDTH, OpenDetector
from mgn.perception.photographs.network import PhotoNetwork
from programs.memo import Memo
from programs.world import World

_PROMPTS = {True: ("a photo of a {}", "{}"), False: ("a photo of a {} object", "{}")}  # by is_name


def embed_words(detector: OpenDetector, words: Sequence[str], are_names: bool) -> Tensor:
    """Embed each word as the normalised mean over its prompts, [words, WIDTH]."""
    prompts = _PROMPTS[are_names]
    embedded = detector.embed([prompt.format(word) for word in words for prompt in prompts])
    return normalize(embedded.view(len(words), len(prompts), -1).sum(1), dim=1)


def _embed_word(detector: OpenDetector, word: str, is_name: bool) -> Tensor:
    return embed_words(detector, [word], is_name)[0]


class Vocabulary:
    """The photograph parser's names, attributes and relations, with their rows, embeddings and counts."""

    def __init__(self, network: PhotoNetwork, detector: OpenDetector) -> None:
        config, world = network.config, read_world(GQA)
        self.words, self.names = network.words, len(config.names)  # the names come first
        self.embeddings = network.embeddings()
        self.log_counts = torch.tensor([*config.names.values(), *config.attributes.values()]).log1p()
        self.name_rows = {word: row for row, word in enumerate(config.names)}
        self.attribute_rows = {word: row for row, word in enumerate(config.attributes, self.names)}
        self.relation_rows = {word: row for row, word in enumerate(config.relations)}
        self.plurals = {world.plural(word) for word in config.names if world.plural(word) != word}
        self.kinds: dict[str, str] = {}  # an attribute → its first class, such as "color"
        for kind in sorted(world.classes):
            for row in self.rows(world.covered(kind), False):
                if row >= self.names:
                    self.kinds.setdefault(self.words[row], kind)
        self.embed = Memo(partial(_embed_word, detector), 4096)

    def name_embedding(self, word: str) -> Tensor:
        """Return the name's embedding, or zeros if it is empty or outside the vocabulary."""
        return self.embeddings[self.name_rows[word]] if word in self.name_rows else torch.zeros(WIDTH)

    def meant(self, word: str, world: World, only_names: bool) -> list[int]:
        """Return the rows of a word, of its alias, and of their members if they are classes."""
        return self.rows(world.covered(word) | world.covered(world.aliases.get(word, word)), only_names)

    def rows(self, words: frozenset[str], only_names: bool) -> list[int]:
        """Return the rows of the attributes in ``words``, or of the names if they dominate or are wanted."""
        names, attributes = (
            sorted(rows[word] for word in words if word in rows)
            for rows in (self.name_rows, self.attribute_rows)
        )
        return names if only_names or len(names) > 2 * len(attributes) else attributes
