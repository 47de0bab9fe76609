"""The attributes, relations and words that scenes and questions are about."""

import math
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain

from programs.catalogue import BASIC_TYPES, Catalogue
from programs.errors import WorldError
from programs.geometry import Vector


@dataclass(frozen=True)
class Relation:
    """A spatial relation: how it is said, and the direction in which its subject lies."""

    phrases: tuple[str, ...]
    direction: Vector


@dataclass(frozen=True)
class World:
    """What scenes may hold and what questions may call it.

    Args:
        attributes: attribute → value → synonyms, in the order in which adjectives are said. The
            values of the last attribute are nouns.
        relations: the spatial relations, by name.
        nouns: the words for any object at all.
        aliases: everyday wording → the world's own. Understood in questions, but never generated.
        plurals: the plurals that adding -s, -es or -ies gets wrong.
        margin: how far along a relation's direction one object must lie from another.
    """

    attributes: dict[str, dict[str, tuple[str, ...]]]
    relations: dict[str, Relation]
    nouns: tuple[str, ...] = ("thing", "object")
    aliases: dict[str, str] = field(default_factory=dict)
    plurals: dict[str, str] = field(default_factory=dict)
    margin: float = 0.2

    def __post_init__(self) -> None:
        if not self.attributes or not self.nouns:
            raise WorldError("a world needs at least one attribute and one noun for any object")
        _check_names("attribute", self.attributes)
        _check_names("relation", self.relations)
        meanings: dict[str, str] = {}
        _claim(meanings, self.nouns, "any object")
        for attribute, values in self.attributes.items():
            if attribute in BASIC_TYPES:
                raise WorldError(f"{attribute!r} names a type, and cannot name an attribute")
            if not values:
                raise WorldError(f"the attribute {attribute!r} has no values")
            _check_names("value", values)
            for value in values:
                _claim(meanings, self.words(attribute, value), f"{attribute} {value}")
        for name, relation in self.relations.items():
            if not relation.phrases or not any(relation.direction):
                raise WorldError(f"the relation {name!r} needs a phrase and a direction that is not zero")
            if not all(map(math.isfinite, (*relation.direction, self.margin))):
                raise WorldError(f"the direction of {name!r} and the margin must be finite")
            _claim(meanings, relation.phrases, f"relation {name}")
        _claim({}, chain(*self.aliases.items()), "an alias")
        _claim({}, chain(*self.plurals.items()), "a plural")

    @cached_property
    def catalogue(self) -> Catalogue:
        return Catalogue(self.attributes, self.relations)

    @property
    def values(self) -> list[tuple[str, str]]:
        """Each attribute with each of its values."""
        return [(attribute, value) for attribute, values in self.attributes.items() for value in values]

    @property
    def noun_attribute(self) -> str:
        return next(reversed(self.attributes))

    def words(self, attribute: str, value: str) -> tuple[str, ...]:
        """The ways to say a value, its own name first."""
        return (value.replace("_", " "), *self.attributes[attribute][value])

    def plural(self, noun: str) -> str:
        if noun in self.plurals:
            return self.plurals[noun]
        if re.search(r"[^aeiou]y$", noun):
            return noun[:-1] + "ies"
        return noun + ("es" if noun.endswith(("s", "x", "z", "ch", "sh")) else "s")


def _check_names(kind: str, names: Iterable[str]) -> None:
    for name in names:
        if not re.fullmatch(r"[^\W\d]\w*", name) or name != name.lower() or name in ("yes", "no"):
            raise WorldError(
                f"the {kind} {name!r} must be one lower-case word other than yes and no; join words with _"
            )


def _claim(meanings: dict[str, str], words: Iterable[str], meaning: str) -> None:
    for word in words:
        if not any(map(str.isalnum, word)):
            raise WorldError(f"{meaning} has the word {word!r}, with no letter or digit")
        if meanings.setdefault(word.lower(), meaning) != meaning:
            raise WorldError(f"{word!r} means both {meanings[word.lower()]} and {meaning}")
