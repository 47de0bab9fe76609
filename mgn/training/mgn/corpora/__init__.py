"""The sources of training examples. A model is trained on a list of them."""

import random
from typing import NamedTuple, Protocol

from mgn.training.mgn.annotation import Annotator
from mgn.training.mgn.examples import TrainingExample


class Split(NamedTuple):
    training: list[TrainingExample]
    validation: list[TrainingExample]


class Corpus(Protocol):
    def __call__(self, annotate: Annotator, rng: random.Random) -> Split: ...
