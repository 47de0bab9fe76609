"""The sources of training examples. A model is trained on a list of them."""

import random
from typing import NamedTuple, Protocol

from mgn.training.mgn.annotation import Annotator
from mgn.training.mgn.examples import TrainingExample


class Split(NamedTuple):
    """The training and validation examples of a corpus."""

    training: list[TrainingExample]
    validation: list[TrainingExample]


class Corpus(Protocol):
    """A source of examples, which it annotates with ``annotate``."""

    def __call__(self, annotate: Annotator, rng: random.Random) -> Split: ...
