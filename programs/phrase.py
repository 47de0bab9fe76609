"""A stretch of a question, which a program's step may point at."""

from typing import Literal, NamedTuple

Span = tuple[int, int]  # character offsets into the text
FOREIGN = "<foreign>"  # in the place of an attribute, for a word that the world lacks
NAME, LABEL = "name", "label"  # in the place of an attribute, where no world says which it is


class Phrase(NamedTuple):
    """A stretch of text that is read as a unit: a mention, a relation, or any other single word."""

    kind: Literal["word", "mention", "spatial", "matching"]
    words: tuple[str, ...]  # in lower case, with typos mended and everyday words replaced
    span: Span = (0, 0)
    label: str = ""  # of a relation: its name, or the attribute that is shared
    values: tuple[tuple[str, str, Span], ...] = ()  # of a mention: attribute, value, where it is said
    plural: bool = False


Phrases = tuple[Phrase, ...]
