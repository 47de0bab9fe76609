"""Word noise, so that the generator does not rely on a question's exact wording."""

import random
from collections.abc import Sequence
from dataclasses import replace

from mgn.reasoners.mgn.settings import UNKNOWN
from mgn.training.mgn.examples import TrainingExample
from programs.phrase import Phrase

_UNKNOWN_SHARE = 0.3  # the share of inserted words that are unknown
_PAUSES, _VERBS = (",", ";", "-"), ("is", "are")
_SLIGHT = ("the", "a", "of", "that", "there", *_VERBS)


class WordNoise:
    """Drops each word with probability ``rate``, and inserts one before each phrase just as often.

    The inserted words are unknown ones, or are drawn from the examples. Mentions and relations stay whole.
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


class FunctionWordNoise:
    """Word noise for sentences in which a single word, such as "not" or "two", can change the meaning.

    It drops or swaps only function words and punctuation, and inserts random ``words``, each at about
    ``rate``.
    """

    def __init__(self, rate: float, words: Sequence[str]) -> None:
        self._rate, self._words = rate, words or [UNKNOWN]

    def __call__(self, example: TrainingExample, rng: random.Random) -> TrainingExample:
        phrases: list[Phrase] = []
        for phrase in example.phrases:
            if rng.random() < self._rate / 3:
                phrases.append(Phrase("word", (rng.choice(self._words),)))
            word = phrase.words[0] if phrase.kind == "word" else None
            if word in _PAUSES and rng.random() < 0.4:
                phrases += [Phrase("word", (mark,)) for mark in rng.sample(_PAUSES, rng.randrange(2))]
            elif word in _VERBS and rng.random() < self._rate:
                phrases.append(Phrase("word", (rng.choice(_VERBS),)))
            elif word not in _SLIGHT or rng.random() >= 2 * self._rate:
                phrases.append(phrase)
        return replace(example, phrases=tuple(phrases))
