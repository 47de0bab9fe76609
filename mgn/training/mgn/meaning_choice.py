"""Choosing, among the meanings proposed for a word, those that the answers to its questions support."""

from collections.abc import Callable, Container, Mapping
from dataclasses import dataclass, field

from mgn.reasoners.mgn.word_offsets import DOUBTFUL, NEVER, SURE

_LEAST_GAIN = 0.1  # a meaning must correct this share of a word's questions, and at least one
_CLEAR_GAIN = 5  # this many corrected answers cannot be due to chance
_CLEAR_LEAD = 2  # a meaning is certain if it corrects this many more answers than the next best
# Bonuses, in right answers, for mapping a name to a name, and for a meaning that no other new word has.
_SAME_KIND, _UNCLAIMED = 1.2, 0.5


@dataclass
class MeaningChoice:
    """Greedily selects the meanings of new words by how many answers they correct.

    Args:
        said_names: the object names in the questions.
        seen_names, seen: the object names in the scenes, and all words in the scenes.
    """

    said_names: Container[str]
    seen_names: Container[str]
    seen: Container[str]
    claimed: set[str] = field(default_factory=set)

    def __call__(
        self,
        word: str,
        proposed: Mapping[str, float],
        right_with: Callable[[dict[str, float]], int],
        asked: int,
    ) -> dict[str, float]:
        """Return the word's offsets, adding the best remaining meaning while one gains enough answers.

        Args:
            proposed: a positive offset for what the word may mean, and a negative one for what it may not.
            right_with: counts how many of the word's ``asked`` questions are right with the given offsets.
        """
        options = {other: SURE if offset > 0 else NEVER for other, offset in proposed.items()}
        # A word that already occurs in the scenes seldom needs another meaning.
        least_gain = max(_LEAST_GAIN * asked, _CLEAR_GAIN if word in self.seen else 1)
        kept: dict[str, float] = {}
        right = right_with(kept)
        while asked - right >= least_gain:
            gains = {other: right_with(kept | {other: offset}) - right for other, offset in options.items()}
            enough = [other for other in gains if gains[other] >= least_gain]
            if not enough:
                break
            best = max(enough, key=lambda other: gains[other] + self._preference(word, other))
            lead = gains[best] - max((gains[other] for other in gains if other != best), default=0)
            is_sure = gains[best] >= _CLEAR_GAIN or min(lead, gains[best]) >= _CLEAR_LEAD
            kept[best] = min(options.pop(best), SURE if is_sure else DOUBTFUL)
            right += gains[best]
        self.claimed.update(kept)
        return kept

    def _preference(self, word: str, meaning: str) -> float:
        is_same_kind = (word in self.said_names) == (meaning in self.seen_names)
        return _SAME_KIND * is_same_kind + _UNCLAIMED * (meaning not in self.claimed)
