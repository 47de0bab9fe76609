"""Lexical entailment between words: "puppy" implies "dog", but "dog" does not imply "puppy".

The tables are distilled in `mgn.training.mgn.entailments`. A phrase that they lack is read from its parts.
A word that the training graphs lack may also stand, with a lower probability, for its `NearWords`.
"""

import re
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import cached_property

import numpy as np

from executor.library.edge_labels import active_voice, names_place
from executor.scene import LIKELY
from mgn.reasoners.mgn.near_words import NearWords
from mgn.reasoners.mgn.settings import MGNConfig
from parsers.text.vectors import WordVectors
from programs.memo import Memo

_BY_HEAD = 0.95  # the probability that an unlisted phrase such as "office chair" implies its head noun
_SURE, _CERTAIN = 0.97, 0.99
_AMOUNT = re.compile(r"(?:pair|piece|slice|bunch|pile|stack|group|herd|flock|set|row|made) of (.+)")
_BEFORE_PREPOSITION = re.compile(r"(.+?) (?:of|with|without|in|on|at|for|from|to) .+")
_DENIAL = re.compile(r"(?:not|non|no|never|fake|former|ex|anti|toy)\b")
_FUNCTION_WORDS = ("the", "a", "of", "to", "in", "on", "at", "with", "from", "for")
_ADVERBS = ("directly", "immediately", "just", "slightly", "partly", "partially", "completely")
_SUFFIXES = {
    "ies": "y",
    "ied": "y",
    "es": "",
    "s": "",
    "ed": "e",
    "ing": "e",
}  # a final "e" may also be left off


def base_forms(verb: str, irregular: Mapping[str, str]) -> set[str]:
    """Return the verb and its possible infinitives. A wrong guess is not a word, so it matches nothing."""
    if verb in irregular:
        return {verb, irregular[verb]}
    cut = [
        (verb.removesuffix(suffix), ending) for suffix, ending in _SUFFIXES.items() if verb.endswith(suffix)
    ]
    stems = {stem + own for stem, ending in cut for own in (ending, ending.strip("e"))}
    return {verb, *(stem for stem in stems if len(stem) > 2 or stem in ("go", "do"))}


def parse_entry(entry: str) -> dict[str, float]:
    """Parse a table entry such as "dog 98,animal 95" into a probability for each word."""
    pairs = (item.rpartition(" ") for item in entry.split(","))
    return {word: min(int(percent), 100) / 100 for word, _, percent in pairs if percent.isdecimal()}


class Entailment(ABC):
    """Base class that looks up the probability that one word implies another."""

    def __init__(self, table: Mapping[str, str]) -> None:
        self._table = table
        self.implied = Memo(self._implied, 2**14)
        self.forms = Memo(self._forms, 2**14)

    @abstractmethod
    def _implied(self, premise: str) -> dict[str, float]:
        """Return every word that the premise implies, with its probability."""

    @abstractmethod
    def _forms(self, word: str) -> Collection[str]:
        """Return the word's variants. A premise that implies any of them implies the word."""

    def __call__(self, conclusions: Sequence[str], premises: Sequence[str]) -> np.ndarray:
        """[conclusions, premises]: the probability that the premise implies the conclusion."""
        rows = defaultdict(list)
        for row, conclusion in enumerate(conclusions):
            for form in self.forms(conclusion):
                rows[form].append(row)
        chances = np.zeros((len(conclusions), len(premises)), np.float32)
        for column, premise in enumerate(premises):
            for word, chance in self.implied(premise).items():
                for row in rows.get(word, ()):
                    chances[row, column] = max(chances[row, column], chance)
        return chances

    def _listed(self, words: Iterable[str]) -> dict[str, float]:
        """Return the words themselves and everything that their table entries list."""
        words = list(words)
        entries = [parse_entry(self._table.get(word, "")) for word in words]
        return _likeliest([*entries, dict.fromkeys(words, 1.0)])


class LabelEntailment(Entailment):
    """Entailment between names and attributes."""

    def __init__(self, config: MGNConfig, vectors: WordVectors) -> None:
        super().__init__(config.entailments.labels)
        self._world, self._counts = config.world, config.label_counts
        self._guess = NearWords(config.label_counts, vectors)

    def _implied(self, premise: str) -> dict[str, float]:
        if not self._table:  # the model learned without entailments
            return {}
        found = self._words_implied(premise)
        if premise in self._classes_of:  # the world says that a "computer mouse" is a device, not an animal
            return found
        least = _SURE if premise in self._counts else 0.0  # the world would usually list a common word
        inherited = [
            dict.fromkeys(self._classes_of.get(word, ()), p) for word, p in found.items() if p > least
        ]
        return _likeliest([found, *inherited])

    @cached_property
    def _classes_of(self) -> dict[str, list[str]]:
        classes = defaultdict(list)
        for name in sorted(self._world.classes.keys() - self._world.nouns):
            for member in self._world.covered(name):
                classes[member].append(name)
        return dict(classes)

    def _words_implied(self, premise: str) -> dict[str, float]:
        spellings = self.forms(premise)
        # "glasses" has an entry of its own, and so does not take that of "glass".
        listed = self._listed([premise] if premise in self._table else spellings)
        found = _likeliest([listed, dict.fromkeys(spellings, 1.0)])
        if _DENIAL.match(premise):  # neither its head nor its vector tells that it is "not open"
            return found
        if (head := _head_of(premise)) and self._table.keys().isdisjoint(spellings):
            by_head = {word: _BY_HEAD * chance for word, chance in self.implied(head).items()}
            found = _likeliest([found, by_head])
        stem = re.sub(r"^(un|in|im|dis|non)|less$", "", premise)  # "unripe" is near "ripe"
        if not self._counts.keys().isdisjoint((*spellings, stem)):
            return found
        is_placed = any(chance > LIKELY and word in self._counts for word, chance in found.items())
        guesses = self._guess(premise, may_be_likely=not is_placed)
        if head in self._counts:  # a "dog bowl" is near "dog", but is a "bowl"
            guesses = {word: chance for word, chance in guesses.items() if word not in premise.split()}
        return _likeliest([found, guesses])

    def _forms(self, word: str) -> Collection[str]:
        """Return both numbers, spelled as one word or two: "book shelves" matches "bookshelf"."""
        forms = self._world.number_forms(word)
        for singular, plural in self._world.plurals.items():
            endings = (ending for ending in (plural, singular + "s") if word.endswith(ending))
            forms |= {word.removesuffix(ending) + singular for ending in endings}
        return forms | {form.replace("-", " ").replace(" ", gap) for form in forms for gap in ("", " ")}


class RelationEntailment(Entailment):
    """Entailment between relations.

    "sitting on" implies "sits on" and "on", and whatever its two words imply together. It does not imply its
    verb, since a girl who is "eating at" a table is not "eating" it.
    """

    def __init__(self, config: MGNConfig, vectors: WordVectors) -> None:
        super().__init__(config.entailments.relations)
        self._infinitives = config.entailments.infinitives
        listed = *config.relation_counts, *config.world.converses_of
        self._familiar = {form for relation in listed for form in self.forms(relation)}
        self._verbs = {form.partition(" ")[0] for form in self._familiar}
        self._guess = NearWords(config.relation_counts, vectors)

    def _implied(self, premise: str) -> dict[str, float]:
        found = self._composed(premise)
        first = premise.partition(" ")[0]
        has_known_verb = len(self.forms(first)) > 1 and not self._verbs.isdisjoint(self.forms(first))
        is_listed = any(form in self._familiar or form in self._table for form in self.forms(premise))
        is_known = has_known_verb or is_listed or first in _ADVERBS
        if is_known or not self._table or active_voice(premise):
            return found
        # Compare content words only, since the "in" of "in the shadow of" says little.
        content = " ".join(word for word in premise.split() if word not in _FUNCTION_WORDS)
        guesses = self._guess(content, may_be_likely=False)
        return _likeliest([found, *(dict.fromkeys(self.forms(word), p) for word, p in guesses.items())])

    def _composed(self, premise: str) -> dict[str, float]:
        verb, _, preposition = premise.partition(" ")
        if preposition and verb in _ADVERBS:  # "directly beneath"
            return _likeliest([{premise: 1.0}, self._composed(preposition)])
        whole = self._listed(self.forms(premise))
        is_inflected = len(self.forms(verb)) > 1
        if not preposition or not is_inflected:  # "on top of" has no verb
            return whole
        verbs = {word: chance for word, chance in self._listed(self.forms(verb)).items() if " " not in word}
        places = {preposition: 1.0} if active_voice(premise) else self._listed([preposition])
        together = {
            f"{action} {place}": action_chance * place_chance
            for action, action_chance in verbs.items()
            for place, place_chance in places.items()
        }
        return _likeliest([whole, together, places if names_place(premise) else {}])

    def nearest_among(self, relations: Sequence[str], label: str) -> str:
        """Return the one of ``relations`` that the label certainly implies, or else the label.

        Of several, a relation that ends the label is preferred ("on" for "sits on"), and then a synonym.
        """
        implied = [
            one
            for one, chance in zip(relations, self(relations, [label])[:, 0], strict=True)
            if chance > _CERTAIN
        ]

        def closeness(relation: str) -> tuple[int, bool]:
            ends_in_it = f" {label}".endswith(f" {relation}")
            says_the_same = self([label], [relation])[0, 0] > _CERTAIN
            return len(relation) * ends_in_it, says_the_same

        return max(implied, key=closeness, default=label)

    def _forms(self, word: str) -> Collection[str]:
        verb, space, rest = word.partition(" ")
        return {base + space + rest for base in base_forms(verb, self._infinitives)}


def _head_of(phrase: str) -> str:
    """Return a phrase's head, or "": a "map of france" is a "map", but a "pair of shoes" is "shoes"."""
    if match := _AMOUNT.fullmatch(phrase) or _BEFORE_PREPOSITION.fullmatch(phrase):
        return match[1]
    return phrase.replace("-", " ").partition(" ")[2]


def _likeliest(tables: Iterable[Mapping[str, float]]) -> dict[str, float]:
    merged: dict[str, float] = {}
    for table in tables:
        for word, chance in table.items():
            merged[word] = max(chance, merged.get(word, 0.0))
    return merged
