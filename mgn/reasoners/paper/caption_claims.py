"""Splitting a caption into claims: graphs that must all match the scene for the caption to be true."""

import networkx as nx

from parsers.graphs.graph import Graph
from parsers.text.lexicon import GRAMMAR, INEXPRESSIBLE, TextError
from parsers.text.linker import Linker
from programs.phrase import Phrase
from programs.world import World

VOCABULARY = GRAMMAR | {"which", "contains"}
# A graph can state that something exists, but cannot express negation, counts, choices or questions.
_BEYOND = INEXPRESSIBLE | {
    *("either", "equal", "fewer", "greater", "how", "less", "many", "more", "never"),
    *("nothing", "number", "or", "several", "than", "what"),
    *("absent", "arent", "cannot", "doesnt", "eleven", "everything", "false", "isnt", "lacks"),
    *("missing", "nowhere", "twelve", "zero"),
    # If the world lacks these words, ignoring them could make a false caption true.
    *("beige", "black", "glass", "magenta", "maroon", "orange", "pink", "white", "wooden"),
}
_DISTINCT = ("another", "other", "else")  # only a relation keeps two mentions apart


def claims_of(parsed: Graph, world: World) -> list[Graph]:
    """Return a graph for each group of related mentions, with "the cube is red" read as "red cube"."""
    for phrase in parsed.phrases:
        word = phrase.words[0]
        if phrase.kind == "word" and (word in _BEYOND or word in world.relations or word.isdigit()):
            raise _beyond(parsed, phrase)
    refuse_classes(parsed, world)
    linker = _ClauseLinker(parsed, world)
    linker.read()
    linker.end_sentence()
    if not linker.mentions:
        raise TextError("the caption names no object that the model knows")
    linked = nx.Graph([(link.subject, link.reference) for link in linker.links])
    linked.add_nodes_from(range(len(linker.mentions)))
    claims = []
    for group in sorted(map(sorted, nx.connected_components(linked))):
        nodes, edges = linker.nodes_and_edges(group)
        spans = [linker.mentions[index].span for index in group] + [edge.span for edge in edges if edge.span]
        claims.append(Graph(nodes, edges, parsed.text[min(spans)[0] : max(end for _, end in spans)]))
    return claims


def refuse_classes(parsed: Graph, world: World) -> None:
    """Raise a `TextError` if the text names a class, since scene graphs have nodes only for values."""
    for node in parsed.nodes:
        if node.kind in world.attributes and node.label in world.classes:
            raise TextError(
                f"{node.text!r} is a class, which only a program can match; name one of its members"
            )


def _beyond(parsed: Graph, phrase: Phrase) -> TextError:
    return TextError(
        f"cannot judge {parsed.text[slice(*phrase.span)]!r} here: a caption may say which objects "
        "there are, and how one stands to another"
    )


class _ClauseLinker(Linker):
    """A linker that also follows clauses and refuses to guess, as no generator corrects a caption's links."""

    def __init__(self, parsed: Graph, world: World) -> None:
        super().__init__(parsed.phrases, parsed.text)
        self.parsed, self.world = parsed, world
        self.subjects: list[int] = []  # the subjects of the current clause
        self.fronted: tuple[int, Phrase] | None = None  # "behind the cube", waiting for "is a ball"
        self.has_verb = False
        self.since: list[str] = []  # the words since the last mention or relation

    def relation(self, phrase: Phrase) -> None:
        if self.pending:
            raise _beyond(self.parsed, self.pending)
        super().relation(phrase)
        self.since = []

    def link(self, reference: int | None) -> None:
        if self.pending and (reference is None or reference in self.related):
            raise _beyond(self.parsed, self.pending)
        assert reference is not None
        if self.pending and not self.related:
            self.fronted = reference, self.pending
        super().link(reference)

    def end_sentence(self) -> None:
        if self.pending and self.pending.kind == "matching" and len(self.related) > 1:  # "have the same size"
            for other in self.related[1:]:
                self.add_links(self.related[:1], other, self.pending)
        elif dangling := self.pending or (self.fronted and self.fronted[1]):
            raise TextError(f"{self.text[slice(*dangling.span)]!r} needs an object on each side")
        self.focus, self.related, self.pending, self.has_verb = [], [], None, True

    def word(self, phrase: Phrase, place: int) -> None:
        word, typed = phrase.words[0], self.text[slice(*phrase.span)].lower()
        later = self.phrases[place + 1 :]
        if word in _DISTINCT and not self.pending:
            if self.mentions and not any(other.words == ("it",) for other in later):
                raise _beyond(self.parsed, phrase)
        elif word == "both" and later and later[0].plural:
            raise _beyond(self.parsed, phrase)
        elif word == ";" and typed != ",":
            self.end_sentence()
        elif word == "and":
            super().word(phrase, place)
        elif word == "it" and self.pending:
            self.link(self.subjects[0] if self.subjects else None)
        elif word == "it" or (word in ("is", "has") and typed != "with"):
            if not {"that", "which"} & set(self.since):
                self.focus, self.related = self.subjects, []
            self.has_verb = True
        self.since.append(word)

    def mention(self, phrase: Phrase, place: int) -> None:
        next_word = self.phrases[place + 1].words[0] if place + 1 < len(self.phrases) else ";"
        if self.related and not self.pending and self.since == ["and", "the"] and next_word in (";", "and"):
            self.pending = self.links[-1].relation  # "left of the cube and the ball"
        if self.focus and not self.pending and not self.fronted and self._describes(phrase, next_word):
            for index in self.focus:
                mention = self.mentions[index]
                values = {value[:2]: value for value in (*phrase.values, *mention.values)}
                span = mention.span[0], phrase.span[1]
                self.mentions[index] = mention._replace(values=tuple(values.values()), span=span)
        elif self._is_adjective(phrase) and next_word == "and" and self.since[-1:] == ["a"]:
            raise _beyond(self.parsed, phrase)  # "a blue and a green cylinder"
        elif self.pending:
            super().mention(phrase, place)
        else:
            super().mention(phrase, place)
            self._take_as_subject()
        self.since = []

    def _take_as_subject(self) -> None:
        if self.fronted:
            self.add_links(self.focus, *self.fronted)
            self.subjects, self.fronted = self.focus, None
            return
        # "The cube and the ball are red" has two subjects; "there is a cube and the ball is red" has one.
        joined = not self.has_verb and not self.related
        self.subjects = [*self.subjects, *self.focus] if joined else self.focus
        self.has_verb, self.related = "there" in self.since, []

    def _describes(self, phrase: Phrase, next_word: str) -> bool:
        """Return whether the phrase further describes an object that was named before."""
        if "is" in self.since and "there" not in self.since:
            return True
        if not self._is_adjective(phrase):
            return False
        names_its_attribute = phrase.values[-1][0] in (next_word, *self.since)  # "has a blue color"
        return names_its_attribute or not {"a", "the"} & set(self.since)

    def _is_adjective(self, phrase: Phrase) -> bool:
        last = phrase.values[-1] if phrase.values else None
        return last is not None and last[0] != self.world.noun_attribute and last[2][1] == phrase.span[1]
