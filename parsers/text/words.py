"""Splitting a text into words."""

import re
import unicodedata
from collections.abc import Mapping
from functools import lru_cache
from typing import NamedTuple

from programs.phrase import Span

_TOKEN = re.compile(
    r"\d+[.,/]\d+|\btwenty[- ](?:one|two|three|four|five|six|seven|eight|nine)\b|\bno\.(?= of)"
    r"|\bw/o\b|[^\W_]+(?:['’][^\W_]+|(?<=s)['’](?= ))?|['’]s\b"
    r"|[;.,:?!+<>=%&#/\u2013\u2014]|(?<= )-(?= )",
    re.IGNORECASE,
)


class Word(NamedTuple):
    """A normalised word, with its character span in the text."""

    text: str
    span: Span
    hyphenated: bool = False  # a hyphen joins it to the word before


@lru_cache(maxsize=4096)
def folded(text: str) -> str:
    return unicodedata.normalize("NFKC", text).lower()


@lru_cache(maxsize=2**16)
def stem_of(phrase: str) -> str:
    """Return a key that ignores inflection and spaces, as in "head bands" and "headband"."""
    stems = []
    for word in re.findall(r"\w+", phrase):
        stem = re.sub(r"(?<=\w{3})(ing|ed|s)$", "", word)
        stem = re.sub(r"(?<=\w\w)e$", "", stem)
        stems.append(re.sub(r"(\w)\1$", r"\1", re.sub("i$", "y", stem)))
    return "".join(stems)


def split_words(text: str, spellings: Mapping[str, str]) -> list[Word]:
    """Split a text into lower-case words in the given ``spellings``, without the closing punctuation."""
    words = []
    for token in _TOKEN.finditer(text):
        typed = folded(token[0]).replace("’", "'")
        stem, mark, ending = typed.partition("'")
        parts = [typed] if typed in spellings or not mark else [stem, mark + ending]
        start, _ = span = token.span()
        hyphenated = start > 1 and text[start - 1] == "-" and text[start - 2].isalnum()
        for part in parts:
            for word in spellings.get(part, part.replace(" ", "-")).split():
                words.append(Word(word, span, hyphenated))
    while len(words) > 1 and words[-1].text in (";", ","):
        words.pop()
    return words
