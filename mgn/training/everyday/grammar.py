"""Draws sentences with their programs from the paraphrases, which only ever make training data.

Under a heading such as ``[counting]``, each line is ``weight* wording => program``:

    2* how many (of the |){nouns} are {are} => count(intersect($nouns, $are))

Brackets hold alternatives. ``{are}`` is drawn from under that heading or from `_Words`, and ``{are2}`` is
another draw. ``$are`` is its program, in `programs.shorthand`, or nothing if the wording passed it over.
"""

import random
import re
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from programs.clevr import CLEVR
from programs.operations import NUMBERS
from programs.program import Program
from programs.shorthand import expand

FILES = tuple(sorted(Path(__file__).with_name("paraphrases").glob("*.txt")))
_RULE = re.compile(r"(?:([\d.]+)\*)?(.*)=>(.*)")
_INNERMOST = re.compile(r"\(([^()]*)\)")
_SLOT = re.compile(r"\{([a-z_]+)(\d?)\}")
_MOST_WORDS = 30
_FOREIGN = 0.03  # the share of noun phrases that name what the world lacks


class Rule(NamedTuple):
    weight: float
    wording: str
    program: str


class Drawn(NamedTuple):
    wording: str
    program: str


def read_rules(paths: Iterable[Path] = FILES) -> dict[str, list[Rule]]:
    rules: dict[str, list[Rule]] = defaultdict(list)
    for path in paths:
        for line in path.read_text("utf-8").splitlines():
            if line.startswith("["):
                heading = line.strip("[]")
            elif match := _RULE.fullmatch(line):
                rules[heading].append(Rule(float(match[1] or 1), match[2].strip(), match[3].strip()))
    return dict(rules)


class _Words:
    """The slots for a world's words. Within one rule, all speak of one attribute, and values differ."""

    def __init__(self, rng: random.Random) -> None:
        self.rng = rng
        self._attribute, self._second = rng.sample(list(CLEVR.attributes), 2)
        self._unused = {name: rng.sample(list(own), len(own)) for name, own in CLEVR.attributes.items()}
        self._common = self._values() if rng.random() < 0.4 else {}

    def _next(self, attribute: str) -> str:
        values = self._unused[attribute]
        values.append(values.pop(0))
        return values[-1]

    def _values(self) -> dict[str, str]:
        chances = {"size": 0.22, "color": 0.42, "material": 0.25, "shape": 0.65}
        return {
            name: self.rng.choice(list(CLEVR.attributes[name]))
            for name, chance in chances.items()
            if self.rng.random() < chance
        }

    def _said(self, values: dict[str, str], noun: bool = False, plural: bool = False) -> Drawn:
        words, program = [], "scene"
        for attribute in CLEVR.attributes:
            if attribute in values:
                words.append(self.rng.choice(CLEVR.words(attribute, values[attribute])))
                program = f"{values[attribute]}({program})"
        if noun and "shape" not in values:
            words.append(self.rng.choice(("thing", "object", "one", "shape")[: 4 if values else 2]))
        return Drawn(" ".join(words) + "s" * plural, program)

    def noun(self, plural: bool = False) -> Drawn:
        if self.rng.random() < _FOREIGN:
            return Drawn(self.rng.choice(("dog", "wooden cube")) + "s" * plural, "foreign(scene)")
        return self._said(self._values(), True, plural)

    def nouns(self) -> Drawn:
        return self.noun(plural=True)

    def plain_thing(self) -> Drawn:
        return self._said({}, True)

    def plain_things(self) -> Drawn:
        return self._said({}, True, True)

    def adjective(self) -> Drawn:
        if self.rng.random() < _FOREIGN:
            return Drawn("wooden", "foreign(scene)")
        attribute = self.rng.choice(("size", "color", "color", "material"))
        return self._said({attribute: self._next(attribute)})

    def hue(self) -> Drawn:
        return self._said({"color": self._next("color")})

    def stuff(self) -> Drawn:
        return self._said({"material": self._next("material")})

    def shape(self) -> Drawn:
        return self._said({"shape": self._next("shape")})

    def shapes(self) -> Drawn:
        return self._said({"shape": self._next("shape")}, plural=True)

    def attr(self) -> Drawn:
        said = {"color": ("color", "color", "colour"), "material": ("material", "material", "finish")}
        return Drawn(self.rng.choice(said.get(self._attribute, (self._attribute,))), self._attribute)

    def attrs(self) -> Drawn:
        return Drawn(self.attr().wording.replace("finish", "material") + "s", self._attribute)

    def second(self) -> Drawn:
        return Drawn(self._second, self._second)

    def value_word(self) -> Drawn:
        return self._said({self._attribute: self._next(self._attribute)})

    def value(self) -> Drawn:
        """As it follows "is"."""
        wording, program = self.value_word()
        return Drawn("a " * (self._attribute == "shape") + wording, program)

    def values(self) -> Drawn:
        """As it follows "are"."""
        return self._said({self._attribute: self._next(self._attribute)}, plural=self._attribute == "shape")

    def option(self, plural: bool = False) -> Drawn:
        return self._said(self._common | {self._attribute: self._next(self._attribute)}, True, plural)

    def options(self) -> Drawn:
        return self.option(plural=True)

    def n(self, least: int = 0) -> Drawn:
        (number,) = self.rng.choices(NUMBERS[least:], [1 / (1 + abs(n - 3)) for n in NUMBERS[least:]])
        return Drawn(str(number), str(number))

    def several(self) -> Drawn:
        return Drawn("2", "2") if self.rng.random() < 0.3 else self.n(least=2)


class Paraphraser:
    def __init__(self, rng: random.Random, paths: Iterable[Path] = FILES) -> None:
        self.rng, self.rules = rng, read_rules(paths)

    def sentence(self) -> tuple[str, Program]:
        while len((drawn := self.draw("text")).wording.split()) > _MOST_WORDS:
            pass
        return " ".join(drawn.wording.split()), expand(drawn.program, CLEVR, {}).program

    def draw(self, heading: str) -> Drawn:
        rules = self.rules[heading]
        return self.apply(*self.rng.choices(rules, [rule.weight for rule in rules]))

    def apply(self, rule: Rule) -> Drawn:
        wording, words = rule.wording, _Words(self.rng)
        while _INNERMOST.search(wording):
            wording = _INNERMOST.sub(lambda match: self.rng.choice(match[1].split("|")), wording)
        drawn: dict[str, Drawn] = {}
        for name, copy in dict.fromkeys(_SLOT.findall(wording)):
            drawn[name + copy] = self.draw(name) if name in self.rules else getattr(words, name)()
        programs = {name + copy: "" for name, copy in _SLOT.findall(rule.wording)} | {
            "attr": words.attr().program
        }
        programs |= {name: part.program for name, part in drawn.items()}
        names = "|".join(sorted(programs, key=len, reverse=True))
        return Drawn(
            _SLOT.sub(lambda match: drawn[match[1] + match[2]].wording, wording),
            re.sub(rf"\$({names})", lambda match: programs[match[1]], rule.program),
        )
