"""The attributes, relations and words that scenes and questions are about."""

import math
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain
from typing import Any

from programs.catalogue import (
    SPECIAL_TOKENS,
    Catalogue,
    Function,
    Labels,
    Option,
    bind,
    functions_of,
)
from programs.errors import WorldError
from programs.geometry import Vector
from programs.memo import Memo
from programs.operations import BASIC_TYPES, Operation, built_in
from programs.user_functions import UserFunction, user_function

_MOST_BOUND = 2**14  # the size of an open world's cache of functions
_ANY_ARGUMENT = ["filter[...]", "relate[...]", "query_...", "same_...", "equal_..."]


@dataclass(frozen=True)
class Relation:
    """A spatial relation: the phrases that express it, and the direction in which its subject lies."""

    phrases: tuple[str, ...]
    direction: Vector


@dataclass(frozen=True)
class World:
    """The schema of a domain: what its scenes may contain, and the words that questions use for it.

    Args:
        attributes: attribute → value → synonyms, in the order in which adjectives are said. The
            values of the last attribute are nouns.
        relations: the spatial relations, by name.
        nouns: the words for any object at all.
        aliases: everyday wording → the world's own. Understood in questions, but never generated.
        plurals: the plurals that adding -s, -es or -ies gets wrong.
        margin: how far along a relation's direction one object must lie from another.
        classes: a word for several values of one attribute → those values, or other classes.
        open: scenes and programs may also use attributes, labels and relations that are not listed.
        functions: user-defined functions; see `with_functions`.
        loose_plurals: a label also stands for its plural and its singular.
        converses: for each relation, the one or more that hold in the other direction, perhaps itself.
        box_relations: "left", "right", "top" or "bottom" → the relations that mean it. Where no edge has
            one of them, the first is inferred from the boxes.
    """

    attributes: dict[str, dict[str, tuple[str, ...]]]
    relations: dict[str, Relation]
    nouns: tuple[str, ...] = ("thing", "object")
    aliases: dict[str, str] = field(default_factory=dict)
    plurals: dict[str, str] = field(default_factory=dict)
    margin: float = 0.2
    classes: dict[str, tuple[str, ...]] = field(default_factory=dict)
    open: bool = False
    functions: tuple[UserFunction, ...] = ()
    loose_plurals: bool = False
    converses: dict[str, str | tuple[str, ...]] = field(default_factory=dict)
    box_relations: dict[str, tuple[str, ...]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if not (self.attributes or self.open) or not self.nouns:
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
        self._check_classes(meanings)
        self._check_functions()
        self._check_implied_relations()
        _claim({}, chain(*self.aliases.items()), "an alias")
        _claim({}, chain(*self.plurals.items()), "a plural")

    def _check_classes(self, meanings: dict[str, str]) -> None:
        if self.open:  # any label may be a member, and a class may be a label
            return
        _check_names("class", self.classes)
        for name in self.classes:
            _claim(meanings, [name.replace("_", " ")], f"class {name}")
            if not any(name in labels for labels in self.labels.values()):
                raise WorldError(f"the class {name!r} must hold values of one attribute, or classes of them")

    def _check_implied_relations(self) -> None:
        if unknown := self.box_relations.keys() - {"left", "right", "top", "bottom"}:
            raise WorldError(f"boxes give left, right, top and bottom, but not {min(unknown)!r}")
        if any(isinstance(relations, str) for relations in self.box_relations.values()):
            raise WorldError("box_relations gives each direction a list of relations")
        for relation in chain(self.converses_of, *self.box_relations.values()):
            if not relation.strip() or not self.admits_relation(relation):
                raise WorldError(
                    f"the world has no relation {relation!r}, which converses or box_relations lists"
                )

    def _check_functions(self) -> None:
        if not self.functions:
            return
        names = [function.name for function in self.functions]
        _check_names("function", names)
        # CLEVR's functions, which have kernels, cannot be overridden, because the batch engine runs them.
        compiled = [operation for operation in built_in().values() if operation.kernel]
        taken = {function.name for function in self._functions_of(compiled)}
        types = (*BASIC_TYPES, *self.attributes)
        for function in self.functions:
            if function.name in (*taken, "filter", "relate") or names.count(function.name) > 1:
                raise WorldError(f"the world already has a function {function.name}; choose another name")
            for kind in (*function.inputs, function.output):
                if kind not in types and not (self.open and isinstance(kind, str)):
                    raise WorldError(f"{function.name}: {kind!r} is not a type; use {', '.join(types)}")

    def with_functions(self, *functions: Callable[..., Any]) -> "World":
        """Return a new world that also has these functions, each decorated with `mgn.function`.

        A function with the name and types of an earlier one replaces it.
        """
        kept = list(self.functions)
        for added in map(user_function, functions):
            if added in kept:
                kept[kept.index(added)] = added
            else:
                kept.append(added)
        return replace(self, functions=tuple(kept))

    def extended_by(self, other: "World") -> "World":
        """Return a new world that also has the other's converses, classes, plurals and functions.

        A noun for any object that the other has only as a class, such as "item", becomes that class.
        """
        if not (self.open and other.open):
            raise WorldError("only an open world can extend a model's world, which must also be open")

        def merged(
            ours: Mapping[str, tuple[str, ...]], theirs: Mapping[str, tuple[str, ...]]
        ) -> dict[str, Any]:
            keys = {**ours, **theirs}
            return {key: tuple(dict.fromkeys((*ours.get(key, ()), *theirs.get(key, ())))) for key in keys}

        narrowed = {noun for noun in self.nouns if noun in other.classes and noun not in other.nouns}
        classes = {name: members for name, members in self.classes.items() if name not in narrowed}
        functions = {function.name: function for function in (*self.functions, *other.functions)}
        return replace(
            self,
            nouns=tuple(noun for noun in self.nouns if noun not in narrowed),
            converses=merged(self.converses_of, other.converses_of),
            classes=merged(classes, other.classes),
            plurals=self.plurals | other.plurals,
            functions=tuple(functions.values()),
        )

    @cached_property
    def catalogue(self) -> Catalogue:
        """Every function whose argument the world lists. A user function overrides a built-in one."""
        operations = [operation for operation in built_in().values() if self.open or not operation.only_open]
        operations += [own.operation for own in self.functions]
        by_token = {function.token: function for function in self._functions_of(operations)}
        return Catalogue(by_token.values(), self.attributes)

    def _functions_of(self, operations: Iterable[Operation]) -> Iterator[Function]:
        for operation in operations:
            yield from functions_of(operation, self.labels, self.relations)

    def catalogue_of(self, tokens: Iterable[str]) -> Catalogue:
        """Return the catalogue of a model's ``tokens``, which keeps the model's token ids."""
        functions = []
        for token in tokens:
            name, _, value = token.removesuffix("]").partition("[")
            if function := self.find_function(name, value):
                functions.append(function)
            elif token not in SPECIAL_TOKENS:
                raise WorldError(f"the model uses the function {token[:60]!r}, which is unknown; upgrade mgn")
        return Catalogue(functions, self.attributes)

    def find_function(self, name: str, value: str = "") -> Function | None:
        """Look up ``name[value]``. A label needs no attribute, and an open world takes any argument."""
        by_token = self.catalogue.by_token
        if (token := f"{name}[{value}]" if value else name) in by_token:
            return by_token[token]
        if not self.open:
            tokens = (f"{name}_{attribute}[{value}]" for attribute in self.attributes)
            return next((by_token[token] for token in tokens if token in by_token), None)
        return self._bound(name, value)

    def takes_any_word(self, name: str) -> bool:
        """Whether there is a function ``name`` whose brackets may hold a word that is listed nowhere."""
        return self.find_function(name, "any word") is not None

    def function_names(self, output: str | None = None) -> list[str]:
        """List for a user the functions with the type ``output``, and the forms that take any argument."""
        return self.catalogue.names(output) + (_ANY_ARGUMENT if self.open else [])

    @cached_property
    def _bound(self) -> Memo[Function | None]:
        return Memo(self._bind, _MOST_BOUND)

    def _bind(self, name: str, value: str) -> Function | None:
        for operation in built_in().values():
            if operation.argument == "words" and name == operation.name and value:
                words = [word.strip() for word in value.split("|")]
                options = tuple(Option(word, self.covered(word)) for word in words)
                return replace(bind(operation, "", "|".join(words)), options=options)
            kind = name.removeprefix(f"{operation.name}_")
            named = kind != name and kind not in ("", *BASIC_TYPES)
            if operation.argument in ("attribute", "type") and named and not value:
                return bind(operation, kind, covered=self.covered(kind) if kind in self.classes else ())
            if operation.argument in ("label", "relation") and name == operation.name and value:
                return bind(operation, "", value, self.covered(value))
            if operation.argument == "label" and named and value:
                return bind(operation, kind, value, self.covered(value))
        return None

    def covered(self, label: str) -> frozenset[str]:
        """Return the label itself and, if it is a class, all its members."""
        if label in self._covered:
            return self._covered[label]
        found, waiting = set(), list(self.number_forms(label))
        while waiting:
            if (word := waiting.pop()) not in found:
                found.add(word)
                waiting += self.classes.get(word, ())
        covered = frozenset(chain.from_iterable(map(self.number_forms, found)))
        if len(found) > 4:  # cache only classes, since other words are cheap and unlimited in number
            self._covered[label] = covered
        return covered

    @cached_property
    def _covered(self) -> dict[str, frozenset[str]]:
        return {}

    def number_forms(self, noun: str) -> set[str]:
        """Return the noun and, with ``loose_plurals``, its plural or its singular."""
        if not self.loose_plurals:
            return {noun}
        irregular = (singular for singular, plural in self.plurals.items() if plural == noun)
        guesses = (noun[:-1], noun[:-2], noun[:-3] + "y", *irregular)
        singulars = {guess for guess in guesses if guess and self.plural(guess) == noun}
        return {noun, *singulars} if singulars and not noun.endswith("ss") else {noun, self.plural(noun)}

    def longest_form(self, noun: str) -> str:
        """Return the longest of the noun's `number_forms`, as a key for both singular and plural."""
        return max(sorted(self.number_forms(noun)), key=len)

    @cached_property
    def labels(self) -> Labels:
        """For each attribute, its values and classes, each with the labels that it covers."""
        labels = {}
        for attribute, values in self.attributes.items():
            labels[attribute] = {value: self.covered(value) for value in values}
            for name in self.classes:
                members = self.covered(name) - self.classes.keys()
                if members and members <= values.keys():
                    labels[attribute][name] = self.covered(name)
        return labels

    @cached_property
    def converses_of(self) -> dict[str, tuple[str, ...]]:
        """`converses` in both directions. In an open world they are spelt as edges are: "north of"."""

        def spelt(relation: str) -> str:
            return " ".join(relation.lower().replace("_", " ").split()) if self.open else relation

        given = [
            (spelt(relation), spelt(converse))
            for relation, own in self.converses.items()
            for converse in ([own] if isinstance(own, str) else own)
        ]
        pairs = sorted({*given, *((second, first) for first, second in given)})
        return {relation: tuple(b for a, b in pairs if a == relation) for relation, _ in pairs}

    @property
    def required_attributes(self) -> tuple[str, ...]:
        """The attributes for which every object needs one listed value. They then describe it completely."""
        return () if self.open else tuple(self.attributes)

    def check_closed(self, task: str, remedy: str = "") -> None:
        """Raise `WorldError` unless the world lists all its values, as ``task`` needs."""
        if self.open:
            problem = f"{task} needs a world that lists all its values, but this one is open"
            raise WorldError(f"{problem}; {remedy}" if remedy else problem)

    def admits_values(self, values: Iterable[tuple[str, str]]) -> bool:
        """Whether objects may have these values, each given with its attribute."""
        return self.open or self._listed_values.issuperset(values)

    def admits_relation(self, relation: str) -> bool:
        return self.open or relation in self.relations

    @cached_property
    def _listed_values(self) -> frozenset[tuple[str, str]]:
        return frozenset(self.values)

    @property
    def values(self) -> list[tuple[str, str]]:
        """All pairs of an attribute and one of its values."""
        return [(attribute, value) for attribute, values in self.attributes.items() for value in values]

    @property
    def noun_attribute(self) -> str:
        return next(reversed(self.attributes))

    def words(self, attribute: str, value: str) -> tuple[str, ...]:
        """Return the words for a value: its own name, and then its synonyms."""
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


OPEN = World({}, {}, open=True)  # no schema: any attribute, label or relation
