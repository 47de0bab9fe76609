"""The words of CLEVR's world, for the slots of its grammar."""

import random

from mgn.training.mgn.corpora.grammar import Derivation, draw_number
from programs.clevr import CLEVR

_FOREIGN = 0.03  # the share of noun phrases that name what the world lacks


class ClevrSlots:
    """Fills the slots of CLEVR's grammar. Within a rule, slots share an attribute but differ in value."""

    def __init__(self, rng: random.Random) -> None:
        self.rng = rng
        self._attribute, self._second = rng.sample(list(CLEVR.attributes), 2)
        self._unused = {name: rng.sample(list(own), len(own)) for name, own in CLEVR.attributes.items()}
        self._common = self._values() if rng.random() < 0.4 else {}

    def __call__(self, slot: str) -> Derivation:
        drawn: Derivation = getattr(self, slot)()
        return drawn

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

    def _said(self, values: dict[str, str], noun: bool = False, plural: bool = False) -> Derivation:
        words, program = [], "scene"
        for attribute in CLEVR.attributes:
            if attribute in values:
                words.append(self.rng.choice(CLEVR.words(attribute, values[attribute])))
                program = f"{values[attribute]}({program})"
        if noun and "shape" not in values:
            words.append(self.rng.choice(("thing", "object", "one", "shape")[: 4 if values else 2]))
        return Derivation(" ".join(words) + "s" * plural, program)

    def noun(self, plural: bool = False) -> Derivation:
        if self.rng.random() < _FOREIGN:
            return Derivation(self.rng.choice(("dog", "wooden cube")) + "s" * plural, "foreign(scene)")
        return self._said(self._values(), True, plural)

    def nouns(self) -> Derivation:
        return self.noun(plural=True)

    def plain_thing(self) -> Derivation:
        return self._said({}, True)

    def plain_things(self) -> Derivation:
        return self._said({}, True, True)

    def adjective(self) -> Derivation:
        if self.rng.random() < _FOREIGN:
            return Derivation("wooden", "foreign(scene)")
        attribute = self.rng.choice(("size", "color", "color", "material"))
        return self._said({attribute: self._next(attribute)})

    def hue(self) -> Derivation:
        return self._said({"color": self._next("color")})

    def stuff(self) -> Derivation:
        return self._said({"material": self._next("material")})

    def shape(self) -> Derivation:
        return self._said({"shape": self._next("shape")})

    def shapes(self) -> Derivation:
        return self._said({"shape": self._next("shape")}, plural=True)

    def attr(self) -> Derivation:
        said = {"color": ("color", "color", "colour"), "material": ("material", "material", "finish")}
        return Derivation(self.rng.choice(said.get(self._attribute, (self._attribute,))), self._attribute)

    def attrs(self) -> Derivation:
        return Derivation(self.attr().wording.replace("finish", "material") + "s", self._attribute)

    def second(self) -> Derivation:
        return Derivation(self._second, self._second)

    def value_word(self) -> Derivation:
        return self._said({self._attribute: self._next(self._attribute)})

    def value(self) -> Derivation:
        """Draw a value in the form that follows "is"."""
        wording, program = self.value_word()
        return Derivation("a " * (self._attribute == "shape") + wording, program)

    def values(self) -> Derivation:
        """Draw a value in the form that follows "are"."""
        return self._said({self._attribute: self._next(self._attribute)}, plural=self._attribute == "shape")

    def option(self, plural: bool = False) -> Derivation:
        return self._said(self._common | {self._attribute: self._next(self._attribute)}, True, plural)

    def options(self) -> Derivation:
        return self.option(plural=True)

    def n(self) -> Derivation:
        return draw_number(self.rng, least=0)

    def several(self) -> Derivation:
        return draw_number(self.rng, least=2)
