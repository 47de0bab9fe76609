"""The spans of a text that are names, labels and relations, and their conversion to tags and phrases."""

import re
from collections.abc import Sequence
from typing import Literal, NamedTuple

from parsers.text.words import Word
from programs.phrase import LABEL, NAME, Phrase, Phrases
from programs.world import World

Kind = Literal["name", "label", "relation"]
KINDS: tuple[Kind, ...] = ("name", "label", "relation")
TAGS = 1 + 2 * len(KINDS)  # BIO tags: 0 for any other word, then a begin and an inside tag for each kind
_JOINING = {",", "or", "and", "nor", "than"}


class Stretch(NamedTuple):
    """A span of words that forms one name, label or relation."""

    start: int
    end: int  # the word after its last
    kind: Kind
    meaning: str = ""  # a program's word for it, if that is not what the text says


def stretches_of(tags: Sequence[int]) -> list[Stretch]:
    stretches: list[Stretch] = []
    for place, tag in enumerate(tags):
        kind = KINDS[(tag - 1) // 2]
        if tag and tag % 2 == 0 and stretches and stretches[-1][1:3] == (place, kind):
            stretches[-1] = stretches[-1]._replace(end=place + 1)
        elif tag:
            stretches.append(Stretch(place, place + 1, kind))
    return stretches


def without_fragments(stretches: Sequence[Stretch], words: Sequence[str]) -> list[Stretch]:
    """Drop relations that end in an article, such as "on the", which word-by-word tagging can produce."""
    return [one for one in stretches if one.kind != "relation" or words[one.end - 1] not in ("the", "a")]


def tags_of(phrases: Sequence[Phrase]) -> tuple[list[str], list[int]]:
    """Return the phrases' words and their tags. This is the inverse of `phrases_of`."""
    words: list[str] = []
    tags: list[int] = []
    for phrase in phrases:
        parts = [("relation", phrase.label)] if phrase.kind == "spatial" else [v[:2] for v in phrase.values]
        own = []
        for kind, said in parts:
            first = 1 + 2 * KINDS.index(kind)
            own += [first, *[first + 1] * len(re.findall("[ -]", said))]
        words += phrase.words
        tags += [*own, 0][: len(phrase.words)]  # values that it shares with the next phrase have no words
    return words, tags


def phrases_of(words: Sequence[Word], stretches: Sequence[Stretch], world: World) -> Phrases:
    """Group words into phrases. A name and the labels just before it form one mention.

    Any other label is a mention of its own.
    """
    starting = {stretch.start: stretch for stretch in stretches}
    phrases: list[Phrase] = []
    place = 0
    while place < len(words):
        if place not in starting:
            phrases.append(Phrase("word", (words[place].text,), words[place].span))
            place += 1
            continue
        _, end, kind, meaning = starting[place]
        own, span = (
            tuple(word.text for word in words[place:end]),
            (words[place].span[0], words[end - 1].span[1]),
        )
        said = "".join(("-" if word.hyphenated else " ") + word.text for word in words[place:end])[1:]
        if kind == "relation":
            phrases.append(Phrase("spatial", own, span, meaning or said))
        else:
            plural = kind == NAME and is_plural(own[-1], world)
            phrase = Phrase("mention", own, span, "", ((kind, meaning or said, span),), plural)
            while kind == NAME and (label := _pop_label(phrases)):
                span = label.span[0], span[1]
                phrase = Phrase(
                    "mention", label.words + phrase.words, span, "", label.values + phrase.values, plural
                )
            phrases.append(phrase)
        place = end
    return _with_shared_names(phrases)


def is_plural(noun: str, world: World) -> bool:
    return noun in world.plurals.values() or (noun.endswith("s") and not noun.endswith(("ss", "us")))


def _is_label(phrase: Phrase) -> bool:
    return len(phrase.values) == 1 and phrase.values[0][0] == LABEL


def _pop_label(phrases: list[Phrase]) -> Phrase | None:
    """Pop the last phrase if it is a label, unless it is negated, as in "non-blue spheres"."""
    if phrases and _is_label(phrases[-1]) and not (len(phrases) > 1 and phrases[-2].words == ("non",)):
        return phrases.pop()
    return None


def _with_shared_names(phrases: list[Phrase]) -> Phrases:
    """Share a noun among coordinated labels: in "red, green and blue cubes", all are cubes."""
    later: Phrase | None = None
    joined = False
    for place, phrase in reversed(list(enumerate(phrases))):
        if phrase.kind == "word" and phrase.words[0] in _JOINING:
            joined = True
            continue
        if later and joined and _is_label(phrase) and len(later.values) > 1:
            phrase = phrases[place] = phrase._replace(values=phrase.values + later.values[1:])
        later, joined = phrase, False
    return tuple(phrases)
