"""One spelling for answers, attribute values and images' names, however a file has them."""

import re

from programs.errors import InputError, suggestion
from programs.world import World

_WHOLE_NUMBER = re.compile(r"\+?0*(\d{1,18})([.,]0{1,2})?")
_RELEASE_NAME = re.compile(r"CLEVR_([a-z0-9]+)_(\d{1,18})(\.\w+)?", re.IGNORECASE)


class Spelling:
    """Turns a world's synonyms, other letter case, ``True`` and ``3.0`` into what programs give."""

    def __init__(self, world: World) -> None:
        self._values: dict[str, dict[str, str]] = {}
        self._answers = {"true": "yes", "false": "no", "yes": "yes", "no": "no"}
        for attribute, values in world.attributes.items():
            words = {
                word.lower(): value for value in values for word in (value, *world.words(attribute, value))
            }
            aliases = {alias: words[word] for alias, word in world.aliases.items() if word in words}
            self._values[attribute] = aliases | words
            self._answers |= words

    def answer(self, answer: bool | int | float | str | None) -> str | None:
        text = "" if answer is None else " ".join(str(answer).lower().split())
        if text in self._answers:
            return self._answers[text]
        number = _WHOLE_NUMBER.fullmatch(text)
        return number[1] if number else text or None

    def value(self, attribute: str, word: object) -> str:
        words = self._values[attribute]
        text = " ".join(str(word).lower().split())
        if text not in words:
            raise InputError(
                f"{text[:60]!r} is no {attribute} of this world{suggestion(text, words)}; "
                f"it has {', '.join(dict.fromkeys(words.values()))}"
            )
        return words[text]


def base_name(filename: str) -> str:
    """An image's name without its folders, whichever system wrote them."""
    return filename.strip().rpartition("/")[2].rpartition("\\")[2]


def release_name(split: str, image_index: int) -> str:
    return f"CLEVR_{split}_{image_index:06d}.png"


def split_and_index(filename: str | None) -> tuple[str | None, int | None]:
    """What a name such as ``CLEVR_val_000012.png`` tells."""
    match = _RELEASE_NAME.fullmatch(base_name(filename)) if filename else None
    return (match[1], int(match[2])) if match else (None, None)
