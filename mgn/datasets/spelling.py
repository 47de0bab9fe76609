"""Normalise the spelling of answers and attribute values."""

import re
import sys
import unicodedata

from programs.errors import InputError, suggestion
from programs.world import World

Answer = bool | int | float | str | None  # the types that an answer may have in a file

_WHOLE_NUMBER = re.compile(r"\+?0*(\d{1,18})([.,]0{1,2})?")
_QUOTED = re.compile(r"[\"'`“‘„](.+)[\"'`”’“]")
NUMBER_WORDS = ("zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten")


class Spelling:
    """Maps synonyms, other letter case, ``True``, ``3.0`` and ``three`` to the forms that programs output."""

    def __init__(self, world: World) -> None:
        self._values: dict[str, dict[str, str]] = {}
        self._answers = {"yes": "yes", "no": "no"}
        self._answers |= {word: str(number) for number, word in enumerate(NUMBER_WORDS)}
        for attribute, values in world.attributes.items():
            words = {
                word.lower(): value for value in values for word in (value, *world.words(attribute, value))
            }
            aliases = {alias: words[word] for alias, word in world.aliases.items() if word in words}
            self._values[attribute] = aliases | words
            self._answers = aliases | self._answers | words

    @property
    def known_answers(self) -> set[str]:
        return set(self._answers.values())

    def answer(self, answer: Answer) -> str | None:
        text = "" if answer is None else bare_answer(answer)
        if text in self._answers:
            return self._answers[text]
        number = _WHOLE_NUMBER.fullmatch(text)
        return number[1] if number else text or None

    def label(self, word: str) -> str:
        """Normalise a label of an open scene, replacing a synonym with the world's value."""
        text = plain_word(word)
        return next((words[text] for words in self._values.values() if text in words), text)

    def is_value(self, word: object) -> bool:
        """Return whether ``word`` names a value of any attribute."""
        text = plain_word(word)
        return any(text in words for words in self._values.values())

    def value(self, attribute: str, word: object) -> str:
        words = self._values[attribute]
        text = plain_word(word)
        if text not in words:
            raise InputError(
                f"{text[:60]!r} is not a known {attribute} in this world{suggestion(text, words)}; "
                f"it has {', '.join(dict.fromkeys(words.values()))}"
            )
        return words[text]


def plain(text: str) -> str:
    """Apply NFKC normalisation, which replaces full-width and no-break characters, and strip the ends."""
    return unicodedata.normalize("NFKC", text).strip().strip("\0")


def plain_word(word: object) -> str:
    """Normalise text to lower case, with single spaces and no final full stop."""
    return " ".join(plain(str(word)).lower().removesuffix(".").split())


def bare_answer(answer: object) -> str:
    """Normalise an answer's letter case, quotes and full stop, and read true and false as yes and no."""
    text = plain_word(answer)
    if quoted := _QUOTED.fullmatch(text):
        text = plain_word(quoted[1])
    return {"true": "yes", "false": "no"}.get(text, text)


def interned(word: str | int | None) -> str | None:
    """Strip and intern a value as a string, so that many records share one copy. A blank becomes None."""
    return None if word is None else sys.intern(str(word).strip()) or None
