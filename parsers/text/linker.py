"""Phrases as a graph. Needs no spaCy, so that training can start from text that is already parsed."""

from collections.abc import Sequence

from parsers.graphs.graph import OBJECT, Edge, Graph, Node
from programs.phrase import Phrase


def text_graph(phrases: Sequence[Phrase], text: str = "") -> Graph:
    """A node for each mention and each of its attributes, and an edge for each relation between two.

    A relation links the mention before it to the mention after it. After "and" or "or" it shares
    the subject of the relation before, and "it" means the first mention. These guesses reach the
    generator only as the matcher's vectors: how the phrases nest in the program is for it to learn.
    """
    nodes: list[Node] = []
    edges: list[Edge] = []
    mentions = 0
    subject: int | None = None
    pending: tuple[int, Phrase] | None = None  # a subject and its relation, until the reference comes
    last_subject: int | None = None

    def link(reference: int) -> None:
        if pending is not None and pending[0] != reference:
            kind = pending[1].kind
            assert kind in ("spatial", "matching")
            edges.append(Edge(pending[0], reference, kind, pending[1].label, pending[1].span))

    for phrase in phrases:
        if phrase.kind == "mention":
            subject = len(nodes)
            nodes.append(
                Node(OBJECT, OBJECT, mentions, text[slice(*phrase.span)], phrase.span, None, phrase.plural)
            )
            for attribute, value, span in phrase.values:
                edges.append(Edge(subject, len(nodes), "attribute", attribute))
                nodes.append(Node(attribute, value, mentions, text[slice(*span)], span))
            mentions += 1
            link(subject)
            pending = None
        elif phrase.kind != "word":
            pending = None if subject is None else (subject, phrase)
            last_subject = subject
        elif phrase.words[0] in ("and", "or") and last_subject is not None:
            subject = last_subject
        elif phrase.words[0] in ("it", "its") and nodes:
            link(0)
            subject, pending = 0, None
    return Graph(tuple(nodes), tuple(edges), text, tuple(phrases))
