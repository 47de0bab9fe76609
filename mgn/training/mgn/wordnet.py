"""Looking up the words of scene graphs in WordNet, through NLTK: ``nltk.download("wordnet")``."""

from collections.abc import Iterator
from functools import cache, cached_property
from typing import Any

from mgn.reasoners.mgn.entailment import base_forms
from programs.errors import InputError, require_extra

NOUN, ADJECTIVE, VERB = "n", "a", "v"
_SENSES = 3  # how many senses of a word are used, the most common first
# Hypernyms that are nearer than this to WordNet's root, such as "entity" and "matter", describe nothing.
_LEAST_DEPTH = {NOUN: 4, ADJECTIVE: 0, VERB: 0}
_STEPS_UP = {NOUN: 9, ADJECTIVE: 1, VERB: 1}
_PHYSICAL = ("animal", "artifact", "body", "food", "location", "object", "person", "plant", "substance")


class WordNet:
    """Queries for the senses, synonyms, hypernyms and hyponyms of words."""

    def __init__(self) -> None:
        with require_extra("transformers", "distilling entailments"):
            from nltk.corpus import wordnet
        try:
            wordnet.ensure_loaded()
        except LookupError:
            raise InputError("WordNet is missing; run: python -m nltk.downloader wordnet") from None
        self._reader = wordnet
        self.senses = cache(self._senses)

    def infinitive(self, word: str) -> str | None:
        """Return a verb's infinitive, or None. The most common wins: "sing", not "singe", for "singing"."""
        guesses = [guess for guess in base_forms(word, self.irregular_verbs) if self.senses(guess, VERB)]
        uses = {guess: sum(lemma.count() for lemma in self._reader.lemmas(guess, VERB)) for guess in guesses}
        return max(sorted(uses), key=uses.__getitem__, default=None)

    @cached_property
    def irregular_verbs(self) -> dict[str, str]:
        """A mapping from irregular forms, such as "held" or "sitting", to their infinitives."""
        lines = (line.split() for line in self._reader.raw("verb.exc").splitlines())
        return {form: base for form, base, *_ in lines if form.isalpha()}

    def _senses(self, word: str, part: str) -> list[Any]:
        """Return a word's first senses. Scenes show visible things, so physical senses are preferred."""
        lemmas = self._reader.lemmas(word.replace(" ", "_"), part)
        senses = [lemma.synset() for lemma in lemmas if not lemma.synset().instance_hypernyms()]
        return (list(filter(_is_physical, senses)) or senses)[:_SENSES]

    def is_plain(self, word: str, part: str) -> bool:
        """Return whether the word is unambiguous enough to use its first sense without the NLI model."""
        senses = self.senses(word, part)
        if part == NOUN and not any(map(_is_physical, senses)):
            return False
        return len(senses) == 1 or len({sense.lexname() for sense in senses}) == 1

    def is_usual(self, word: str, part: str, rank: int) -> bool:
        """Return whether a noun sense is food or in the first sense's category. A kite is seldom a bird."""
        senses = self.senses(word, part)
        return part != NOUN or senses[rank].lexname() in (senses[0].lexname(), "noun.food")

    def may_be_alike(self, first: str, second: str) -> bool:
        """Return False if the two nouns have no senses in a common category, such as person."""
        sorts = [{sense.lexname() for sense in self.senses(word, NOUN)} for word in (first, second)]
        return not all(sorts) or not sorts[0].isdisjoint(sorts[1])

    def implied(self, word: str, part: str) -> dict[str, tuple[int, int]]:
        """Map each synonym and hypernym to the ranks of the two senses involved: the word's, and its own."""
        found: dict[str, tuple[int, int]] = {}
        for rank, sense in enumerate(self.senses(word, part)):
            if part == NOUN:  # a boy is a "male child", and so a "child"
                heads = (phrase.rpartition(" ")[2] for phrase in _words(sense) if " " in phrase)
                found |= {head: (rank, 0) for head in heads if head != word and head not in found}
            for general in self._upwards(sense, part):
                for other in _words(general):
                    if other != word and general in (own := self.senses(other, part)):
                        found.setdefault(other, (rank, own.index(general)))
        return found

    def implying(self, word: str, part: str) -> list[str]:
        """Return the word's synonyms and direct hyponyms."""
        related = [one for sense in self.senses(word, part) for one in (sense, *_downwards(sense, part))]
        return [
            other for other in dict.fromkeys(w for sense in related for w in _words(sense)) if other != word
        ]

    def _upwards(self, sense: Any, part: str) -> Iterator[Any]:
        yield sense
        if part == ADJECTIVE:  # "crimson" is a satellite of "chromatic", and "tiny" of "small"
            yield from sense.similar_tos() if sense.pos() == "s" else ()
            return
        for general in sense.closure(lambda one: one.hypernyms(), _STEPS_UP[part]):
            if general.max_depth() >= _LEAST_DEPTH[part]:
                yield general


def _is_physical(sense: Any) -> bool:
    return sense.lexname().removeprefix("noun.") in _PHYSICAL


def _downwards(sense: Any, part: str) -> list[Any]:
    related = sense.similar_tos() if part == ADJECTIVE else sense.hyponyms()
    return sorted(related)


def _words(sense: Any) -> list[str]:
    return [name.lower().replace("_", " ") for name in sense.lemma_names()]
