"""The rule-based text parser: a spaCy pipeline built from a world's words, with nothing to download."""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import cast

from spacy.lang.en.stop_words import STOP_WORDS
from spacy.language import Language
from spacy.matcher import PhraseMatcher
from spacy.tokens import Doc

from parsers.graphs.graph import Graph
from parsers.text.lexicon import GRAMMAR, Lexicon, check_question, rule_lexicon
from parsers.text.linker import text_graph
from parsers.text.spelling import Speller
from parsers.text.words import folded
from programs.clevr import CLEVR
from programs.phrase import Phrase, Span
from programs.terms import Term, relation_terms, value_terms
from programs.world import World

PAUSES = ";.,:"
_TOKEN = re.compile(rf"[^\W_]+|[{PAUSES}]")


def _tokens(phrase: str) -> tuple[str, ...]:
    return tuple(_TOKEN.findall(folded(phrase)))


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
    """Share the words of two mentions joined by "or": "small red or brown cubes" are all small cubes."""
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

    def learn(self, world: World, pronouns: Collection[str]) -> None:
        self._world, self._noun_attribute, self._pronouns = world, world.noun_attribute, pronouns
        self._terms = value_terms(world)
        self._add(self._terms)

    def __call__(self, doc: Doc) -> Doc:
        words, spans, found = (doc.user_data[key] for key in ("words", "spans", "found"))
        run: list[tuple[Term, Span]] = []
        first = last = 0

        def close() -> None:
            term, end = run[-1][0], last
            said, plural = tuple(word for term, _ in run for word in _tokens(term.word)), term.plural
            is_adjective = term.attribute not in ("", self._noun_attribute)
            if is_adjective and words[end : end + 1] in (
                [word] for word in (*self._pronouns, self._noun_attribute)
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

    def _continues(self, run: list[tuple[Term, Span]], term: Term) -> bool:
        before = run[-1][0]
        if (
            before.attribute == self._noun_attribute
        ):  # "cube-shaped thing" is one mention; "is the cube red" has two
            return not term.attribute and not before.plural
        return bool(before.attribute) and all(term.attribute != said.attribute for said, _ in run)


class RelationMatcher(_Finder):
    """Finds spatial relations ("left of") and matching ones ("the same color")."""

    def learn(self, world: World, equivalents: Mapping[str, str]) -> None:
        self._relations = {
            said: Phrase("spatial", _tokens(term.word), label=term.value)
            for said, term in relation_terms(world).items()
        }
        sames = ["same", *(word for word, meant in equivalents.items() if meant == "same")]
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
    """A rule-based parser that turns questions and captions into graphs.

    Args:
        vocabulary: the words, besides the world's, that count as known.
        mend_typos: correct typos. Turn it off for training sets, whose new words should be learned.
        lexicon: the English word lists to use. By default, the current ones.
    """

    def __init__(
        self,
        world: World = CLEVR,
        vocabulary: Collection[str] = GRAMMAR,
        mend_typos: bool = True,
        *,
        lexicon: Lexicon | None = None,
    ) -> None:
        world.check_closed("the text parser")
        self.nlp, lexicon = Language(), lexicon or rule_lexicon()
        entities = cast(EntityRecognizer, self.nlp.add_pipe("mgn_entity_recognizer"))
        relations = cast(RelationMatcher, self.nlp.add_pipe("mgn_relation_matcher"))
        entities.learn(world, lexicon.pronouns)
        relations.learn(world, lexicon.equivalents)
        self._known = {*vocabulary, *(word for attribute in world.attributes for word in _tokens(attribute))}
        equivalents = lexicon.equivalents | world.aliases
        self._equivalents = {word: _tokens(meant) for word, meant in equivalents.items()}
        self._spoken = spoken = entities.words | relations.words
        self._fillers = set(lexicon.fillers) - spoken - self._known
        self._real = {*lexicon.real_words, *lexicon.equivalents, *lexicon.fillers, *lexicon.pronouns}
        self._real |= STOP_WORDS
        targets = self._known | spoken | {"are", "have", *world.aliases}
        self._speller = Speller(targets if mend_typos else (), self._real)

    def parse_all(self, texts: Sequence[str], kept: Collection[str] = ()) -> list[Graph]:
        """Parse each text. ``kept``, a scene's own words, is unused, since the world lists them all."""
        return [self.parse(text) for text in texts]

    def parse(self, text: str) -> Graph:
        """Parse a text into a node for each mention and attribute, and an edge for each relation."""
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
        corrections = doc.user_data["corrections"]
        return replace(
            text_graph(_paraphrased(phrases), text), unknown_words=tuple(unknown), corrections=corrections
        )

    def _words(self, text: str, corrections: list[tuple[str, str]]) -> Iterator[tuple[str, Span]]:
        """Yield corrected lower-case words, without fillers. Corrections are appended to ``corrections``."""
        for token in _TOKEN.finditer(text):
            typed = folded(token[0])
            word = typed if typed in self._known else self._speller.mend(typed)
            if word != typed:
                corrections.append((token[0], word))
            if word not in self._fillers:
                yield word, token.span()

    def _tokenize(self, text: str) -> Doc:
        """Build the spaCy document of a text, without its closing punctuation."""
        corrections: list[tuple[str, str]] = []
        found = list(self._words(text, corrections))
        while found and found[-1][0] in PAUSES:
            found.pop()
        words, spans = [word for word, _ in found], [span for _, span in found]
        data = {"words": words, "spans": spans, "found": {}, "corrections": tuple(corrections)}
        # spaCy's vocabulary never forgets a word, so it is shown only the words that it could match.
        shown = [word if word in self._spoken else "_" for word in words]
        return Doc(self.nlp.vocab, words=shown, user_data=data)


def _paraphrased(phrases: list[Phrase]) -> list[Phrase]:
    """Rewrite "Is the ball red?" as "Is there a ball red?", since CLEVR uses "Is the" only to compare."""
    words = [word for phrase in phrases for word in phrase.words]
    if words[:2] != ["is", "the"] or "same" in words or len(phrases) < 3 or phrases[2].kind != "mention":
        return phrases
    return [phrases[0], *(phrases[1]._replace(words=(word,)) for word in ("there", "a")), *phrases[2:]]
