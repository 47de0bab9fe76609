"""Phrases: the spans of a question that a program's steps can point at."""

from typing import Literal, NamedTuple

Span = tuple[int, int]  # character offsets into the text
FOREIGN = "<foreign>"  # replaces the attribute of a word that the world lacks
NAME, LABEL = "name", "label"  # replace the attribute where no world says which it is


class Phrase(NamedTuple):
    """A span of text that is read as a unit: a mention, a relation, or any other single word."""

    kind: Literal["word", "mention", "spatial", "matching"]
    words: tuple[str, ...]  # in lower case, with typos corrected and everyday words replaced
    span: Span = (0, 0)
    label: str = ""  # of a relation: its name, or the attribute that is shared
    values: tuple[tuple[str, str, Span], ...] = ()  # of a mention: attribute, value and span
    plural: bool = False


Phrases = tuple[Phrase, ...]
