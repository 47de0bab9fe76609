"""The text parser: a spaCy pipeline built from a world's words, with nothing to download."""

import re
import unicodedata
from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple, cast

from spacy.language import Language
from spacy.matcher import PhraseMatcher
from spacy.tokens import Doc

from parsers.graphs.graph import Graph
from parsers.text.lexicon import EQUIVALENTS, FILLERS, GRAMMAR, PRO_NOUNS, check_question
from parsers.text.linker import text_graph
from parsers.text.spelling import Speller
from programs.clevr import CLEVR
from programs.phrase import Phrase, Span
from programs.world import World

PAUSES = ";.,:"
_TOKEN = re.compile(rf"[^\W_]+|[{PAUSES}]")


@lru_cache(maxsize=4096)
def folded(text: str) -> str:
    return unicodedata.normalize("NFKC", text).lower()


def _tokens(phrase: str) -> tuple[str, ...]:
    return tuple(_TOKEN.findall(folded(phrase)))


class _Term(NamedTuple):
    """A word for a value; with no attribute, a noun for any object."""

    words: tuple[str, ...]
    attribute: str = ""
    value: str = ""
    plural: bool = False


class _Finder:
    """A component that finds the longest of its phrases at each place.

    A document's ``user_data`` holds its ``words``, their ``spans`` in the text as it was typed, and
    what was ``found``: first token → (the token after the last, the phrase).
    """

    def __init__(self, nlp: Language, name: str) -> None:
        self._vocab = nlp.vocab
        self._matcher = PhraseMatcher(nlp.vocab)
        self._phrases: dict[int, str] = {}
        self.words: set[str] = set()

    def _add(self, phrases: Iterable[str]) -> None:
        for phrase in phrases:
            self._matcher.add(phrase, [Doc(self._vocab, words=list(_tokens(phrase)))])
            self._phrases[self._vocab.strings[phrase]] = phrase
            self.words.update(_tokens(phrase))

    def _find(self, doc: Doc) -> list[tuple[int, int, str]]:
        found: list[tuple[int, int, str]] = []
        for key, start, end in sorted(self._matcher(doc), key=lambda match: (match[1], -match[2])):
            if not found or start >= found[-1][1]:
                found.append((start, end, self._phrases[key]))
        return found


def share_words(before: Phrase, after: Phrase, world: World) -> tuple[Phrase, Phrase]:
    """In "small red or brown cubes", both are small and both are cubes."""
    ends_in_adjective = before.values and before.values[-1][2][1] == before.span[1]
    if not (ends_in_adjective and after.values) or not (
        before.values[-1][0] == after.values[0][0] != world.noun_attribute
    ):
        return before, after
    common = {value[0]: value for value in (*before.values[:-1], *after.values[1:])}
    first, second = (
        phrase._replace(
            values=tuple((common | {value[0]: value for value in phrase.values}).values()),
            plural=after.plural,
        )
        for phrase in (before, after)
    )
    return first, second


class EntityRecognizer(_Finder):
    """Finds mentions: runs of adjectives for different attributes, ending at a noun."""

    def learn(self, world: World) -> None:
        self._world, self._noun_attribute = world, world.noun_attribute
        meanings = dict.fromkeys((*world.nouns, "anything", "something"), ("", ""))
        for attribute, values in world.attributes.items():
            meanings |= {
                word: (attribute, value) for value in values for word in world.words(attribute, value)
            }
        for attribute, labels in world.labels.items():
            meanings |= {
                name.replace("_", " "): (attribute, name) for name in labels if name in world.classes
            }
        sayings = {alias: word for alias, word in world.aliases.items() if word in meanings}
        self._terms: dict[str, _Term] = {}
        for said, word in (sayings | {word: word for word in meanings}).items():
            if meanings[word][0] in ("", world.noun_attribute):
                self._terms[world.plural(said)] = _Term(
                    _tokens(world.plural(word)), *meanings[word], plural=True
                )
            self._terms[said] = _Term(_tokens(word), *meanings[word])
        self._add(self._terms)

    def __call__(self, doc: Doc) -> Doc:
        words, spans, found = (doc.user_data[key] for key in ("words", "spans", "found"))
        run: list[tuple[_Term, Span]] = []
        first = last = 0

        def close() -> None:
            term, end = run[-1][0], last
            said, plural = tuple(word for term, _ in run for word in term.words), term.plural
            is_adjective = term.attribute not in ("", self._noun_attribute)
            if is_adjective and words[end : end + 1] in (
                [word] for word in (*PRO_NOUNS, self._noun_attribute)
            ):
                said, plural, end = (*said, "thing"), words[end] == "ones", end + 1
            values = tuple((term.attribute, term.value, span) for term, span in run if term.attribute)
            found[first] = (
                end,
                Phrase("mention", said, (spans[first][0], spans[end - 1][1]), "", values, plural),
            )
            run.clear()

        for start, end, phrase in self._find(doc):
            term = self._terms[phrase]
            if words[start - 1 : start] == ["how"]:  # "how big" asks for a value, and names no object
                continue
            if run and not (words[last:start] in ([], [","]) and self._continues(run, term)):
                close()
            first, last = first if run else start, end
            run.append((term, (spans[start][0], spans[end - 1][1])))
        if run:
            close()
        for start, (end, before) in found.items():
            if words[end : end + 1] == ["or"] and end + 1 in found:
                after_end, after = found[end + 1]
                before, after = share_words(before, after, self._world)
                found[start], found[end + 1] = (end, before), (after_end, after)
        return doc

    def _continues(self, run: list[tuple[_Term, Span]], term: _Term) -> bool:
        before = run[-1][0]
        if (
            before.attribute == self._noun_attribute
        ):  # "cube-shaped thing" goes on; "is the cube red" does not
            return not term.attribute and not before.plural
        return bool(before.attribute) and all(term.attribute != said.attribute for said, _ in run)


class RelationMatcher(_Finder):
    """Finds spatial relations ("left of") and matching ones ("the same color")."""

    def learn(self, world: World) -> None:
        self._relations = {
            phrase: Phrase("spatial", _tokens(phrase), label=name)
            for name, relation in world.relations.items()
            for phrase in relation.phrases
        }
        for alias, phrase in world.aliases.items():
            if phrase in self._relations:
                self._relations.setdefault(alias, self._relations[phrase])
        sames = ["same", *(word for word, meant in EQUIVALENTS.items() if meant == "same")]
        for attribute in world.attributes:
            name = attribute.replace("_", " ")
            matching = Phrase("matching", ("the", "same", *name.split()), label=attribute)
            for said in (name, *(alias for alias, meant in world.aliases.items() if meant == name)):
                self._relations |= {f"{the}{same} {said}": matching for the in ("", "the ") for same in sames}
        self._add(self._relations)

    def __call__(self, doc: Doc) -> Doc:
        spans, found = doc.user_data["spans"], doc.user_data["found"]
        for start, end, phrase in self._find(doc):
            found[start] = end, self._relations[phrase]._replace(span=(spans[start][0], spans[end - 1][1]))
        return doc


Language.factory("mgn_entity_recognizer", func=EntityRecognizer)
Language.factory("mgn_relation_matcher", func=RelationMatcher)


class TextParser:
    """Questions and captions to graphs.

    Args:
        vocabulary: the words, besides the world's, that count as known.
        mend_typos: off for training sets, whose new words are to be learned as they are.
        scene_as_there: read "Does the scene contain" as "Is there".
    """

    def __init__(
        self,
        world: World = CLEVR,
        vocabulary: Collection[str] = GRAMMAR,
        mend_typos: bool = True,
        *,
        scene_as_there: bool = False,
    ) -> None:
        world.require_closed("the text parser")
        self.nlp, self._scene_as_there = Language(), scene_as_there
        entities = cast(EntityRecognizer, self.nlp.add_pipe("mgn_entity_recognizer"))
        relations = cast(RelationMatcher, self.nlp.add_pipe("mgn_relation_matcher"))
        entities.learn(world)
        relations.learn(world)
        self._known = {*vocabulary, *(word for attribute in world.attributes for word in _tokens(attribute))}
        self._equivalents = {word: _tokens(meant) for word, meant in (EQUIVALENTS | world.aliases).items()}
        self._spoken = spoken = entities.words | relations.words
        self._fillers = FILLERS - spoken - self._known
        self._speller = Speller(self._known | spoken | {"are", "have", *world.aliases} if mend_typos else ())

    def parse(self, text: str) -> Graph:
        """A node for each mention and each of its attributes, and an edge for each relation."""
        check_question(text)
        doc = self.nlp(self._tokenize(text))
        words, spans, found = (doc.user_data[key] for key in ("words", "spans", "found"))
        phrases: list[Phrase] = []
        unknown: dict[str, None] = {}
        index = 0
        while index < len(words):
            if index in found:
                index, phrase = found[index]
                phrases.append(phrase)
                continue
            word = words[index]
            if word == "which":
                word = "that" if phrases and phrases[-1].kind == "mention" else "what"
            for meant in (";",) if word in PAUSES else self._equivalents.get(word, (word,)):
                phrases.append(Phrase("word", (meant,), spans[index]))
                if meant not in self._known and meant != ";":
                    unknown[word] = None
            index += 1
        if self._scene_as_there and [one.words for one in phrases[:3]] == [("does",), ("the",), ("has",)]:
            phrases[:3] = phrases[0]._replace(words=("is",)), phrases[2]._replace(words=("there",))
        corrections = doc.user_data["corrections"]
        return replace(
            text_graph(_paraphrased(phrases), text), unknown_words=tuple(unknown), corrections=corrections
        )

    def _words(self, text: str, corrections: list[tuple[str, str]]) -> Iterator[tuple[str, Span]]:
        """In lower case and mended, without fillers. ``corrections`` gains what was mended."""
        for token in _TOKEN.finditer(text):
            typed = folded(token[0])
            word = typed if typed in self._known else self._speller.mend(typed)
            if word != typed:
                corrections.append((token[0], word))
            if word not in self._fillers:
                yield word, token.span()

    def _tokenize(self, text: str) -> Doc:
        """Without closing punctuation."""
        corrections: list[tuple[str, str]] = []
        found = list(self._words(text, corrections))
        while found and found[-1][0] in PAUSES:
            found.pop()
        words, spans = [word for word, _ in found], [span for _, span in found]
        data = {"words": words, "spans": spans, "found": {}, "corrections": tuple(corrections)}
        # spaCy keeps every word that it is shown for good, so it is shown only those that it could match.
        shown = [word if word in self._spoken else "_" for word in words]
        return Doc(self.nlp.vocab, words=shown, user_data=data)


def _paraphrased(phrases: list[Phrase]) -> list[Phrase]:
    """CLEVR asks "Is the ball red?" only as "Is there a ball that is red?", and keeps "Is the" to compare."""
    words = [word for phrase in phrases for word in phrase.words]
    if words[:2] != ["is", "the"] or "same" in words or len(phrases) < 3 or phrases[2].kind != "mention":
        return phrases
    return [phrases[0], *(phrases[1]._replace(words=(word,)) for word in ("there", "a")), *phrases[2:]]
