"""The linker: which mention stands in which relation to which. Needs no spaCy."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from parsers.graphs.graph import OBJECT, Edge, Graph, Node
from programs.phrase import Phrase


class Link(NamedTuple):
    """A relation between two mentions, which are given as indices into `Linker.mentions`."""

    subject: int
    reference: int
    relation: Phrase
    latest: int  # the last mention before the link was made


class Linker:
    """Guesses the relations between a text's mentions, reading its phrases from left to right.

    A relation links the mention before it to the mention after it. After "and" or "or" it shares the subject
    of the previous relation, and "it" means the first mention. For a question these guesses are enough, since
    the generator learns how its phrases nest.
    """

    def __init__(self, phrases: Sequence[Phrase], text: str = "") -> None:
        self.phrases, self.text = phrases, text
        self.mentions: list[Phrase] = []
        self.links: list[Link] = []
        self.focus: list[int] = []  # what the next relation is about
        self.related: list[int] = []  # what the last relation was about
        self.pending: Phrase | None = None  # a relation that waits for its reference

    def read(self) -> None:
        for place, phrase in enumerate(self.phrases):
            if phrase.kind == "word":
                self.word(phrase, place)
            elif phrase.kind == "mention":
                self.mention(phrase, place)
            else:
                self.relation(phrase)

    def word(self, phrase: Phrase, place: int) -> None:
        if phrase.words[0] in ("and", "or"):
            self.focus = self.related or self.focus
        elif phrase.words[0] in ("it", "its") and self.mentions:
            self.link(0)
            self.focus = [0]

    def mention(self, phrase: Phrase, place: int) -> None:
        self.mentions.append(phrase)
        self.focus = [len(self.mentions) - 1]
        self.link(self.focus[0])

    def relation(self, phrase: Phrase) -> None:
        self.pending, self.related = phrase, self.focus

    def link(self, reference: int) -> None:
        """Give the pending relation, if there is one, its reference."""
        if self.pending is not None:
            self.add_links(self.related, reference, self.pending)
            self.pending = None

    def add_links(self, subjects: Iterable[int], reference: int, relation: Phrase) -> None:
        latest = len(self.mentions) - 1
        self.links += [Link(one, reference, relation, latest) for one in subjects if one != reference]

    def nodes_and_edges(self, group: Sequence[int]) -> tuple[tuple[Node, ...], tuple[Edge, ...]]:
        """Build the nodes and edges of a group of mentions that has no link to any other mention."""
        nodes: list[Node] = []
        edges: list[Edge] = []
        node_of: dict[int, int] = {}
        for index, mention in enumerate(self.mentions):
            if index in group:
                owner, node_of[index] = len(node_of), len(nodes)
                said = self.text[slice(*mention.span)]
                nodes.append(Node(OBJECT, OBJECT, owner, said, mention.span, None, mention.plural))
                for attribute, value, span in mention.values:
                    edges.append(Edge(node_of[index], len(nodes), "attribute", attribute))
                    nodes.append(Node(attribute, value, owner, self.text[slice(*span)], span))
            for subject, reference, relation, latest in self.links:
                if latest == index and subject in node_of:
                    assert relation.kind in ("spatial", "matching")
                    ends = node_of[subject], node_of[reference]
                    edges.append(Edge(*ends, relation.kind, relation.label, relation.span))
        return tuple(nodes), tuple(edges)


def text_graph(phrases: Sequence[Phrase], text: str = "") -> Graph:
    linker = Linker(phrases, text)
    linker.read()
    return Graph(*linker.nodes_and_edges(range(len(linker.mentions))), text, tuple(phrases))
