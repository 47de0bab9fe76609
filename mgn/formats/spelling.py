"""One spelling for answers, attribute values and images' names, however a file has them."""

import re
import unicodedata

from programs.errors import InputError, suggestion
from programs.world import World

Answer = bool | int | float | str | None  # as a file may have it

IMAGE_NAME = re.compile(r".*\.(png|jpe?g|jfif|webp|bmp|gif|tiff?)", re.IGNORECASE)
_WHOLE_NUMBER = re.compile(r"\+?0*(\d{1,18})([.,]0{1,2})?")
NUMBER_WORDS = ("zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten")
_COCO_NAME = re.compile(r"(?:coco_[a-z]+\d{4}_)?(\d{12})")
_RELEASE_NAME = re.compile(r"CLEVR_([a-z0-9]+)_(\d{1,18})(\.\w+)?", re.IGNORECASE)


class Spelling:
    """Turns synonyms, other letter case, ``True``, ``3.0`` and ``three`` into what programs give."""

    def __init__(self, world: World) -> None:
        self._values: dict[str, dict[str, str]] = {}
        self._answers = {"true": "yes", "false": "no", "yes": "yes", "no": "no"}
        self._answers |= {word: str(number) for number, word in enumerate(NUMBER_WORDS)}
        for attribute, values in world.attributes.items():
            words = {
                word.lower(): value for value in values for word in (value, *world.words(attribute, value))
            }
            aliases = {alias: words[word] for alias, word in world.aliases.items() if word in words}
            self._values[attribute] = aliases | words
            self._answers = aliases | self._answers | words

    def answer(self, answer: Answer) -> str | None:
        text = "" if answer is None else plain_word(answer)
        if text in self._answers:
            return self._answers[text]
        number = _WHOLE_NUMBER.fullmatch(text)
        return number[1] if number else text or None

    def value(self, attribute: str, word: object) -> str:
        words = self._values[attribute]
        text = plain_word(word)
        if text not in words:
            raise InputError(
                f"{text[:60]!r} is no {attribute} of this world{suggestion(text, words)}; "
                f"it has {', '.join(dict.fromkeys(words.values()))}"
            )
        return words[text]


def plain(text: str) -> str:
    """Text with ordinary letters and spaces in place of full-width and no-break ones, and none around it."""
    return unicodedata.normalize("NFKC", text).strip()


def plain_word(word: object) -> str:
    """Plain text in lower case, with single spaces and no full stop."""
    return " ".join(plain(str(word)).lower().removesuffix(".").split())


def image_key(filename: str) -> str:
    """What names of one image share, whatever their folders, letter case and ending. For COCO, the id."""
    name = _base_name(filename).lower()
    stem = name.rpartition(".")[0] if IMAGE_NAME.fullmatch(name) else name
    return str(int(coco[1])) if (coco := _COCO_NAME.fullmatch(stem)) else stem


def split_and_index(filename: str | None) -> tuple[str | None, int | None]:
    """What a name such as ``CLEVR_val_000012.png`` tells."""
    match = _RELEASE_NAME.fullmatch(_base_name(filename)) if filename else None
    return (match[1], int(match[2])) if match else (None, None)


def _base_name(filename: str) -> str:
    return filename.strip().rpartition("/")[2].rpartition("\\")[2]
