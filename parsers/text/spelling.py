"""Correcting small typos."""

from collections.abc import Collection

from rapidfuzz.distance import OSA

from programs.memo import Memo


class Speller:
    """A spelling corrector. ``mend(word)`` returns the one known word that is close, or else ``word``.

    Args:
        real: other valid words, which are never corrected.
    """

    def __init__(self, known: Collection[str], real: Collection[str] = ()) -> None:
        self._known = sorted(known)
        self._real = {*known, *real}
        self.mend = Memo(self._mend, 50_000)

    def _mend(self, word: str) -> str:
        if word in self._real or len(word) < 3 or not word.isalpha():
            return word
        # People rarely miss the first letter, and words that differ only there (tall, ball) are many.
        distances = {known: OSA.distance(word, known) for known in self._known if known[:1] == word[0]}
        nearest = min(distances.values(), default=len(word))
        if nearest > (2 if len(word) >= 8 else 1):
            return word
        close = [known for known, distance in distances.items() if distance == nearest]
        # Swapped letters are the likeliest typo. Otherwise, a word and its plural count as one candidate.
        close = [known for known in close if sorted(known) == sorted(word)] or close
        return close[0] if all(known in (close[0], close[0] + "s") for known in close) else word
