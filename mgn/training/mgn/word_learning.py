"""The fine-tuning stage in which the matcher learns from answers what new words mean.

The gradient of the answers' likelihood proposes meanings, for several unknown words of a question at once. It
also moves many pairs that only compensate for wrong programs, so `MeaningChoice` then keeps those that the
answers need.
"""

import math
import random
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence

import numpy as np
import torch
from torch import Tensor

from executor.soft.arguments import Arguments
from executor.soft.scenes import SceneArrays
from mgn.reasoners.mgn.matcher import SoftMatcher
from mgn.reasoners.mgn.settings import MGNConfig, OffsetTable
from mgn.reasoners.mgn.word_offsets import WordOffsets
from mgn.training.mgn.meaning_choice import MeaningChoice
from mgn.training.mgn.soft_grounding import AnswerGrounding, GroundingExample
from parsers.text.words import stem_of
from programs.phrase import NAME
from programs.world import World

_PRICE = 0.1  # the L1 penalty on the offsets, against the answers' total log-likelihood
_MOVED, _MOST_PROPOSED = 1.0, 12  # how far the gradient must move a pair; how many pairs of a word are tried
_HEAD_START = 4.0  # less than a learned offset, so that the gradient can still find a better meaning
_MOST_ASKED = 48  # how many of a word's questions its meanings are tried on
_SIDES = ("label_offsets", "relation_offsets")


class WordLearning(AnswerGrounding):
    """`AnswerGrounding` that changes only the matcher's `WordOffsets`. Call `keep_needed` after it."""

    def __init__(
        self,
        matcher: SoftMatcher,
        worlds: Sequence[World],
        examples: Sequence[GroundingExample],
        validation: Sequence[GroundingExample],
    ) -> None:
        super().__init__(matcher, worlds, examples, validation)
        matcher.requires_grad_(False)
        self._asking: dict[tuple[str, str], list[GroundingExample]] = defaultdict(list)  # by side and word
        self._known: dict[str, OffsetTable] = {side: getattr(matcher, side).table() for side in _SIDES}
        for side in _SIDES:
            offsets = WordOffsets(self._every_pair(side), getattr(matcher, side).key, trainable=True)
            setattr(matcher, side, offsets)
            # A word's offsets rise together. The penalty then lowers all but a few, and not always the best.
            self.register_buffer(f"peak_{side}", offsets.offsets.detach().clone())

    def _every_pair(self, side: str) -> OffsetTable:
        """Pair each word of a question with each word of its scene. Known pairs get a head start."""
        known, key = self._known[side], getattr(self.matcher, side).key
        spellings = {key(word): word for word in known}
        table: OffsetTable = defaultdict(dict)
        for example in self.examples:
            said, seen = _words(side, Arguments(example.program), self.target(example.scene).arrays)
            # Skip words that are not in the text, which the generator made up in a wrong program.
            said = [word for word in said if stem_of(word) in stem_of(example.text.lower())]
            for word in dict.fromkeys(spellings.setdefault(key(one), one) for one in said):
                self._asking[side, word].append(example)
                table[word] |= dict.fromkeys(seen, 0.0)
        for word, own in known.items():
            table[word] |= {other: math.copysign(_HEAD_START, offset) for other, offset in own.items()}
        return table

    def example(self, index: int) -> GroundingExample:
        return self.examples[index]  # only its own answers may teach a word

    def forward(self, indices: np.ndarray) -> Mapping[str, Tensor]:
        loss = super().forward(indices)["loss"]
        for side in _SIDES:
            offsets, peaks = getattr(self.matcher, side).offsets, self.get_buffer(f"peak_{side}")
            peaks.copy_(torch.where(offsets.abs() > peaks.abs(), offsets.detach(), peaks))
            loss = loss + _PRICE * offsets.abs().sum() / self.size
        return {"loss": loss}

    def validate(self) -> Mapping[str, float]:
        """Return a constant, so that the last step's weights are kept. `keep_needed` judges them."""
        return {"score": 0.0}

    @torch.no_grad()
    def keep_needed(self, start: MGNConfig) -> dict[str, float]:
        """Keep only the meanings that correct answers, and return the validation metrics.

        The meanings of the model that fine-tuning began from are kept too, unless they do harm.
        """
        learned = {side: getattr(self.matcher, side) for side in _SIDES}
        peaks = {side: _moved(learned[side].table(self.get_buffer(f"peak_{side}"))) for side in _SIDES}
        for side in _SIDES:
            self._install(side, _moved(learned[side].table()) | self._known[side])
        choice = self._choice()
        # The commonest words come first, since their stray proposals would hide what other words gain.
        for side, word in sorted(self._asking, key=lambda key: -len(self._asking[key])):
            if word in peaks[side]:
                every = self._asking[side, word]
                asking = random.Random(0).sample(every, min(len(every), _MOST_ASKED))
                right_with = self._trial(side, word, asking)
                kept = choice(word, peaks[side][word], right_with, len(asking))
                if given := getattr(start, side).get(word):
                    both = given | {other: max(own, given.get(other, own)) for other, own in kept.items()}
                    kept = max(both, kept, key=right_with)
                self._install(side, getattr(self.matcher, side).table() | {word: kept})
        return dict(super().validate())

    def _choice(self) -> MeaningChoice:
        scenes = [self.target(example.scene).arrays for example in self.examples]
        steps = (step for example in self.examples for step in example.program.steps)
        return MeaningChoice(
            said_names={step.value for step in steps if step.attribute == NAME},
            seen_names={label.value for one in scenes for label in one.labels if label.attribute == NAME},
            seen={word for one in scenes for word in (*one.words, *one.relations)},
        )

    def _trial(
        self, side: str, word: str, asking: Sequence[GroundingExample]
    ) -> Callable[[dict[str, float]], int]:
        """Return a function that gives the word some offsets, and counts the right answers."""
        others = getattr(self.matcher, side).table()

        def right_with(offsets: dict[str, float]) -> int:
            self._install(side, others | {word: offsets})
            return self.count_right(asking)

        return right_with

    def _install(self, side: str, table: OffsetTable) -> None:
        listed = {word: own for word, own in table.items() if own}
        setattr(
            self.matcher,
            side,
            WordOffsets(listed, getattr(self.matcher, side).key).to(self.matcher.bias.device),
        )


def _words(side: str, arguments: Arguments, scene: SceneArrays) -> tuple[list[str], list[str]]:
    """Return the labels or relations of a question, and those of its scene."""
    if side == "label_offsets":
        return [argument.word for argument in arguments.labels], scene.words
    return arguments.relations, scene.relations


def _moved(table: OffsetTable) -> OffsetTable:
    """Return the pairs that the gradient has moved most, with the largest first."""
    moved = {}
    for word, own in table.items():
        ranked = sorted(own.items(), key=lambda pair: -abs(pair[1]))[:_MOST_PROPOSED]
        if kept := {other: offset for other, offset in ranked if abs(offset) > _MOVED}:
            moved[word] = kept
    return moved
