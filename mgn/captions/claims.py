"""A caption as claims: graphs that must each fit the scene for it to be true."""

from dataclasses import dataclass, field

import networkx as nx

from parsers.graphs.graph import OBJECT, Edge, Graph, Node
from parsers.text.lexicon import GRAMMAR, INEXPRESSIBLE, TextError
from programs.phrase import Phrase, Span
from programs.world import World

VOCABULARY = GRAMMAR | {"which", "contains"}
# A graph can say that something is there; it cannot deny, count, choose or ask.
_BEYOND = INEXPRESSIBLE | {
    *("either", "equal", "fewer", "greater", "how", "less", "many", "more", "never"),
    *("nothing", "number", "or", "several", "than", "what"),
    *("absent", "arent", "cannot", "doesnt", "eleven", "everything", "false", "isnt", "lacks"),
    *("missing", "nowhere", "twelve", "zero"),
    # Where the world lacks these, leaving them out would make a false caption true.
    *("beige", "black", "glass", "magenta", "maroon", "orange", "pink", "white", "wooden"),
}
_DISTINCT = ("another", "other", "else")  # only a relation keeps two mentions apart


def claims_of(parsed: Graph, world: World) -> list[Graph]:
    """One graph for each group of related mentions, with "the cube is red" read as "red cube"."""
    for phrase in parsed.phrases:
        word = phrase.words[0]
        if phrase.kind == "word" and (word in _BEYOND or word in world.relations or word.isdigit()):
            raise _beyond(parsed, phrase)
    reader = _Reader(parsed, world)
    for place in range(len(parsed.phrases)):
        reader.read(place)
    reader.end_sentence()
    if not reader.mentions:
        raise TextError("the caption names no object that the model knows")
    linked = nx.Graph([link[:2] for link in reader.links])
    linked.add_nodes_from(range(len(reader.mentions)))
    return [reader.graph(group) for group in sorted(map(sorted, nx.connected_components(linked)))]


def _beyond(parsed: Graph, phrase: Phrase) -> TextError:
    return TextError(
        f"cannot judge {parsed.text[slice(*phrase.span)]!r} here: a caption may say which objects "
        "there are, and how one stands to another"
    )


@dataclass
class _Reader:
    """Reads phrases from left to right. Mentions are known by their place in ``mentions``."""

    parsed: Graph
    world: World
    mentions: list[Phrase] = field(default_factory=list)
    links: list[tuple[int, int, Phrase]] = field(default_factory=list)  # subject, reference, relation
    subjects: list[int] = field(default_factory=list)  # of the clause
    focus: list[int] = field(default_factory=list)  # what the next adjective or relation is about
    related: list[int] = field(default_factory=list)  # what the last relation was about
    pending: Phrase | None = None  # a relation that waits for its reference
    fronted: tuple[int, Phrase] | None = None  # "behind the cube", waiting for "is a ball"
    has_verb: bool = False
    since: list[str] = field(default_factory=list)  # the words since the last mention or relation

    def read(self, place: int) -> None:
        phrase = self.parsed.phrases[place]
        if phrase.kind == "word":
            self._word(phrase, place)
            return
        if phrase.kind == "mention":
            self._mention(phrase, self.parsed.phrases[place + 1 : place + 2])
        elif self.pending:
            raise _beyond(self.parsed, self.pending)
        else:
            self.pending, self.related = phrase, self.focus
        self.since = []

    def end_sentence(self) -> None:
        if self.pending and self.pending.kind == "matching" and len(self.related) > 1:  # "have the same size"
            self.links += [(self.related[0], other, self.pending) for other in self.related[1:]]
        elif dangling := self.pending or (self.fronted and self.fronted[1]):
            raise TextError(f"{self.parsed.text[slice(*dangling.span)]!r} needs an object on each side")
        self.focus, self.related, self.pending, self.has_verb = [], [], None, True

    def _word(self, phrase: Phrase, place: int) -> None:
        word, typed = phrase.words[0], self.parsed.text[slice(*phrase.span)].lower()
        later = self.parsed.phrases[place + 1 :]
        if word in _DISTINCT and not self.pending:
            if self.mentions and not any(other.words == ("it",) for other in later):
                raise _beyond(self.parsed, phrase)
        elif word == "both" and later and later[0].plural:
            raise _beyond(self.parsed, phrase)
        elif word == ";" and typed != ",":
            self.end_sentence()
        elif word == "and":
            self.focus = self.related or self.focus
        elif word == "it" and self.pending:
            self._link(self.subjects[0] if self.subjects else None)
        elif word == "it" or (word in ("is", "has") and typed != "with"):
            if not {"that", "which"} & set(self.since):
                self.focus, self.related = self.subjects, []
            self.has_verb = True
        self.since.append(word)

    def _mention(self, phrase: Phrase, following: tuple[Phrase, ...]) -> None:
        next_word = following[0].words[0] if following else ";"
        if self.related and not self.pending and self.since == ["and", "the"] and next_word in (";", "and"):
            self.pending = self.links[-1][2]  # "left of the cube and the ball"
        if self.focus and not self.pending and not self.fronted and self._describes(phrase, next_word):
            for index in self.focus:
                mention = self.mentions[index]
                values = {value[:2]: value for value in (*phrase.values, *mention.values)}
                span = mention.span[0], phrase.span[1]
                self.mentions[index] = mention._replace(values=tuple(values.values()), span=span)
            return
        if self._is_adjective(phrase) and next_word == "and" and self.since[-1:] == ["a"]:
            raise _beyond(self.parsed, phrase)  # "a blue and a green cylinder"
        self.mentions.append(phrase)
        index = len(self.mentions) - 1
        if self.pending:
            self._link(index)
        elif self.fronted:
            self.links.append((index, *self.fronted))
            self.subjects, self.fronted = [index], None
        else:
            # "The cube and the ball are red" has two subjects; "there is a cube and the ball is red" has one.
            joined = not self.has_verb and not self.related
            self.subjects = [*self.subjects, index] if joined else [index]
            self.has_verb, self.related = "there" in self.since, []
        self.focus = [index]

    def _describes(self, phrase: Phrase, next_word: str) -> bool:
        """Whether the phrase says more of an object that was named before."""
        if "is" in self.since and "there" not in self.since:
            return True
        if not self._is_adjective(phrase):
            return False
        names_its_attribute = phrase.values[-1][0] in (next_word, *self.since)  # "has a blue color"
        return names_its_attribute or not {"a", "the"} & set(self.since)

    def _is_adjective(self, phrase: Phrase) -> bool:
        last = phrase.values[-1] if phrase.values else None
        return last is not None and last[0] != self.world.noun_attribute and last[2][1] == phrase.span[1]

    def _link(self, reference: int | None) -> None:
        assert self.pending is not None
        if reference is None or reference in self.related:
            raise _beyond(self.parsed, self.pending)
        if not self.related:
            self.fronted = reference, self.pending
        self.links += [(subject, reference, self.pending) for subject in self.related]
        self.pending = None

    def graph(self, group: list[int]) -> Graph:
        text = self.parsed.text
        nodes: list[Node] = []
        edges: list[Edge] = []
        node_of = {}
        for owner, index in enumerate(group):
            mention, node_of[index] = self.mentions[index], len(nodes)
            nodes.append(Node(OBJECT, OBJECT, owner, text[slice(*mention.span)], mention.span))
            for attribute, value, span in mention.values:
                edges.append(Edge(node_of[index], len(nodes), "attribute", attribute))
                nodes.append(Node(attribute, value, owner, text[slice(*span)], span))
        spans: list[Span] = [self.mentions[index].span for index in group]
        for subject, reference, relation in self.links:
            if subject in node_of:
                assert relation.kind in ("spatial", "matching")
                edges.append(Edge(node_of[subject], node_of[reference], relation.kind, relation.label))
                spans.append(relation.span)
        return Graph(tuple(nodes), tuple(edges), text[min(spans)[0] : max(end for _, end in spans)])
