"""Word noise, so that the generator does not lean on a question's exact wording."""

import random
from collections.abc import Sequence
from dataclasses import replace

from mgn.reasoners.mgn.network import UNKNOWN
from mgn.training.mgn.examples import TrainingExample
from programs.phrase import Phrase

_UNKNOWN_SHARE = 0.3  # of the words that are put in


class WordNoise:
    """Drops a word with the chance ``rate``, and puts one in before a phrase with the same chance.

    The words put in are unknown ones, or drawn from the examples. Mentions and relations stay whole.
    """

    def __init__(self, examples: Sequence[TrainingExample], rate: float) -> None:
        self._rate = rate
        self._words = [phrase for example in examples for phrase in example.phrases if phrase.kind == "word"]

    def __call__(self, example: TrainingExample, rng: random.Random) -> TrainingExample:
        phrases: list[Phrase] = []
        for phrase in example.phrases:
            if rng.random() < self._rate:
                phrases.append(self._any_word(rng))
            if phrase.kind != "word" or rng.random() >= self._rate:
                phrases.append(phrase)
        if rng.random() < self._rate:
            phrases.append(self._any_word(rng))
        return replace(example, phrases=tuple(phrases))

    def _any_word(self, rng: random.Random) -> Phrase:
        if not self._words or rng.random() < _UNKNOWN_SHARE:
            return Phrase("word", (UNKNOWN,))
        return rng.choice(self._words)
