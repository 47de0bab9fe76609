"""VQAv2's official accuracy metric, which scores an answer against ten human ones (Antol et al. 2015)."""

import re
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache

from mgn.datasets.spelling import NUMBER_WORDS

_ENOUGH = 3  # the number of annotators who must agree for full credit
_MARKS = ';/[]"{}()=+\\_-><@`,?!'
_THOUSANDS = re.compile(r"\d,\d")
_FULL_STOP = re.compile(r"\.(?!\d)")
_ARTICLES = ("a", "an", "the")
_CONTRACTIONS = """
    ain't aren't can't could've couldn't couldn't've didn't doesn't don't hadn't hadn't've hasn't haven't
    he'd he'd've he's how'd how'll how's isn't it'd it'd've it'll ma'am mightn't mightn't've might've
    mustn't must've needn't not've o'clock oughtn't 'ow's'at shan't she'd've should've shouldn't
    shouldn't've somebody'd somebody'd've somebody'll somebody's someone'd someone'd've someone'll someone's
    something'd something'd've something'll that's there'd there'd've there're there's they'd they'd've
    they'll they're they've 'twas wasn't we'd've we've weren't what'll what're what's what've when's where'd
    where's where've who'd who'd've who'll who's who've why'll why're why's won't would've wouldn't
    wouldn't've y'all y'all'll y'all'd've you'd you'd've you'll you're you've
"""
_RESPELT = {
    "none": "0",
    **{word: str(number) for number, word in enumerate(NUMBER_WORDS)},
    **{
        word[:place] + word[place + 1 :]: word  # with one apostrophe left out
        for word in _CONTRACTIONS.split()
        for place, letter in enumerate(word)
        if letter == "'"
    },
}


def credit_by_votes(answer: str, votes: Sequence[str]) -> float:
    """Score an answer against the annotators' answers, from 0 to 1.

    The official code normalises answers only if the annotators disagree, so "two" fails against ten "2".
    """
    if len(set(votes)) > 1:
        answer, votes = normalise(answer), list(map(normalise, votes))
    return _credit(votes.count(answer), len(votes))


def credits_by_votes(votes: Sequence[str]) -> dict[str, float]:
    """Return the score of each answer that an annotator gave, highest first."""
    counts = Counter(map(normalise, votes) if len(set(votes)) > 1 else votes)
    return {answer: _credit(count, len(votes)) for answer, count in counts.most_common() if answer}


def _credit(agreeing: int, people: int) -> float:
    """Compute min(agreeing / 3, 1), averaged over all ways to leave one annotator out."""
    earned = agreeing * min(agreeing - 1, _ENOUGH) + (people - agreeing) * min(agreeing, _ENOUGH)
    return earned / (_ENOUGH * people)


@lru_cache(maxsize=2**16)
def normalise(answer: str) -> str:
    """Lower-case an answer, drop punctuation and articles, write numbers as digits, and fix contractions."""
    text, has_thousands = answer, _THOUSANDS.search(answer)
    for mark in _MARKS:
        joins_words = not (has_thousands or f"{mark} " in answer or f" {mark}" in answer)
        text = text.replace(mark, " " if joins_words else "")
    words = _FULL_STOP.sub("", text).lower().split()
    return " ".join(_RESPELT.get(word, word) for word in words if word not in _ARTICLES)
