"""The graph type that both questions and scenes are parsed into."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

from programs.geometry import Vector
from programs.phrase import Phrase, Span

OBJECT = "object"


class Node(NamedTuple):
    """An object, or one attribute of an object."""

    kind: str  # "object", or the attribute's name
    label: str  # "object", or the attribute's value as the world names it
    owner: int  # the index of the mention in the text, or of the object in the scene
    text: str = ""  # the words as they were written
    span: Span | None = None
    position: Vector | None = None
    plural: bool = False


class Edge(NamedTuple):
    """An edge from an object to its attribute, or from a relation's subject to its reference."""

    source: int
    target: int
    kind: Literal["attribute", "spatial", "matching"]
    label: str  # the attribute that is held or shared, or the spatial relation
    span: Span | None = None


@dataclass(frozen=True, slots=True)
class Graph:
    """The graph of a question or a scene, with nodes for objects and their attributes.

    Each object's node is followed by those of its attributes. Only a graph that was parsed from text has
    ``text``, ``phrases``, ``unknown_words`` and ``corrections``.
    """

    nodes: tuple[Node, ...]
    edges: tuple[Edge, ...]
    text: str = ""
    phrases: tuple[Phrase, ...] = ()
    unknown_words: tuple[str, ...] = ()
    corrections: tuple[tuple[str, str], ...] = ()  # spelling corrections: (typed word, corrected word)

    @property
    def objects(self) -> list[int]:
        """The indices of the object nodes, in the order of the text's mentions or the scene's objects."""
        return [index for index, node in enumerate(self.nodes) if node.kind == OBJECT]
