"""Statistics of which words go with which program traits in training, for the confidence model."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from programs.operations import built_in

_LEAST_COUNT = 5
_LIFT, _MOST_TRAITS, _MOST_CUES = 3.0, 5, 30
_MOSTLY = 0.6


class TrainingSentence(NamedTuple):
    """The words of a training sentence, the traits of its program, and whether that program is exact."""

    words: tuple[str, ...]
    traits: frozenset[str]  # of its program
    exact: bool


def functions_of_words(sentences: Sequence[TrainingSentence]) -> dict[str, tuple[str, ...]]:
    """Map each informative word to the program traits that account for it.

    A word is informative if a few otherwise rare traits cover nearly all its programs. A word whose sentences
    mostly have no exact program maps to no traits, so that no program accounts for it.
    """
    overall = Counter(trait for sentence in sentences for trait in sentence.traits)
    having: dict[str, list[TrainingSentence]] = defaultdict(list)
    for sentence in sentences:
        for word in set(sentence.words):
            having[word].append(sentence)
    functions: dict[str, tuple[str, ...]] = {}
    for word, own in sorted(having.items()):
        exact = [sentence.traits for sentence in own if sentence.exact]
        if len(exact) <= (1 - _MOSTLY) * len(own):
            functions[word] = ()
        elif len(exact) >= _LEAST_COUNT and (
            cover := _cover(exact, overall, len(sentences), _MOST_TRAITS, 0.95)
        ):
            functions[word] = cover
    return functions


def cues_of_operations(sentences: Sequence[TrainingSentence]) -> dict[str, tuple[str, ...]]:
    """Map each operation to a few words that cover nearly all the sentences that use it."""
    overall = Counter(word for sentence in sentences for word in set(sentence.words))
    cues = {}
    for operation in {operation.name for operation in built_in().values()} - {"unsayable"}:
        own = [frozenset(one.words) for one in sentences if operation in one.traits]
        if len(own) >= _LEAST_COUNT and (cover := _cover(own, overall, len(sentences), _MOST_CUES, 0.995)):
            cues[operation] = cover
    return dict(sorted(cues.items()))


def _cover(
    sets: list[frozenset[str]], overall: Counter[str], total: int, most: int, share: float
) -> tuple[str, ...]:
    """Greedily pick at most ``most`` members that hit a ``share`` of the sets and are rarer ``overall``."""
    counts = Counter(member for own in sets for member in own)
    telling = [one for one in sorted(counts) if counts[one] / len(sets) >= _LIFT * overall[one] / total]
    chosen: list[str] = []
    rest = sets
    while len(chosen) < most and counts[best := max(telling, key=counts.__getitem__, default="")]:
        chosen.append(best)
        rest = [own for own in rest if best not in own]
        counts = Counter(member for own in rest for member in own)
    return tuple(chosen) if len(rest) <= (1 - share) * len(sets) else ()
