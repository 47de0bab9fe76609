"""Which of the meanings that are proposed for a word its questions' answers bear out."""

from collections.abc import Callable, Container, Mapping
from dataclasses import dataclass, field

from mgn.reasoners.mgn.word_offsets import DOUBTFUL, NEVER, SURE

_LEAST_GAIN = 0.1  # the share of a word's questions that a meaning must put right, and at least one
_CLEAR_GAIN = 5  # answers, which no chance puts right
_CLEAR_LEAD = 2  # answers, by which a meaning must beat the next to be sure
# What it is worth, in right answers, that a name means a name, and that no other new word has the meaning.
_SAME_KIND, _UNCLAIMED = 1.2, 0.5


@dataclass
class MeaningChoice:
    """Args:
    said_names: the questions' names.
    seen_names, seen: the scenes' names, and all their words.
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
        """The word's offsets. The best further meaning is added for as long as one gains enough.

        Args:
            proposed: a positive offset for what the word may mean, and a negative one for what it may not.
            right_with: how many of its ``asked`` questions are right with some offsets.
        """
        options = {other: SURE if offset > 0 else NEVER for other, offset in proposed.items()}
        # A word of the scenes' own hardly needs another meaning.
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
