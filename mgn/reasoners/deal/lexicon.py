"""DEAL's word vectors and entailments, which are borrowed from a shipped MGN model and not saved again."""

import hashlib
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from mgn.io.model_folder import CONFIG, SHIPPED, model_files, read_config
from mgn.io.weights import read_tensors, unsaved
from mgn.reasoners.mgn.entailment import Entailment, LabelEntailment, RelationEntailment
from mgn.reasoners.mgn.settings import KIND, MGNConfig
from parsers.text.vectors import WordVectors
from parsers.text.words import stem_of
from programs.errors import InputError
from programs.world import World

_LONGEST_PHRASE = 4  # words


class SharedLexicon:
    """The word vectors and the entailments of the shipped model ``name``, with the classes of ``world``."""

    def __init__(self, name: str, world: World) -> None:
        if name not in [config.parent.name for config in SHIPPED.glob(f"*/{CONFIG}")]:
            raise InputError(f"{name[:60]!r} is not a shipped model, so its word vectors cannot be used")
        config = replace(read_config(SHIPPED / name, KIND, MGNConfig), world=world)
        if not config.vector_words:
            raise InputError(f"{name}: has no word vectors; use those of the model everyday")
        with unsaved():
            self.vectors = WordVectors(config.vector_words, config.settings.vector_width)
        weights = read_tensors(model_files(SHIPPED / name)[-1])
        tables = {table: weights[f"vectors.{table}"] for table in self.vectors.state_dict()}
        self.vectors.load_state_dict(tables)
        self.digest = hashlib.sha256(
            b"".join(table.numpy().tobytes() for table in tables.values())
        ).hexdigest()
        self.labels = LabelEntailment(config, self.vectors)
        self.relations = RelationEntailment(config, self.vectors)
        listed = *config.label_counts, *config.relation_counts, *world.classes
        self._phrases = {tuple(map(stem_of, phrase.split())) for phrase in listed if " " in phrase}

    def phrases(self, words: Sequence[str]) -> list[str]:
        """Join the words that form a known label or relation, such as "trash cans", into phrases."""
        stems, phrases, start = tuple(map(stem_of, words)), [], 0
        while start < len(words):
            ends = range(min(start + _LONGEST_PHRASE, len(words)), start + 1, -1)
            end = next((end for end in ends if stems[start:end] in self._phrases), start + 1)
            phrases.append(" ".join(words[start:end]))
            start = end
        return phrases

    def lists(self, word: str) -> bool:
        """Return whether the word has its own vector, as opposed to one built from its spelling."""
        return word in self.vectors.rows or word.removesuffix("s") in self.vectors.rows

    def cues(self, said: Sequence[str], seen: Sequence[str], entailment: Entailment) -> np.ndarray:
        """Compare a question's words (``said``) with a graph's labels (``seen``), giving [said, seen, 2].

        The two features are the probability that the label entails the word, and their similarity.
        """
        cosines = self.vectors(said) @ self.vectors(seen).T
        return np.stack([entailment(said, seen), cosines.float().clamp(min=0).numpy() ** 4], axis=2)
