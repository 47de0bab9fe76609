"""The one graph type, which questions and scenes are both parsed into."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

from programs.geometry import Vector
from programs.phrase import Phrase, Span

OBJECT = "object"


class Node(NamedTuple):
    """An object, or one attribute of an object."""

    kind: str  # "object", or the attribute's name
    label: str  # "object", or the attribute's value as the world names it
    owner: int  # which mention of the text, or which object of the scene
    text: str = ""  # the words as they were written
    span: Span | None = None
    position: Vector | None = None
    plural: bool = False


class Edge(NamedTuple):
    """From an object to its attribute, or from a relation's subject to its reference."""

    source: int
    target: int
    kind: Literal["attribute", "spatial", "matching"]
    label: str  # the attribute that is held or shared, or the spatial relation
    span: Span | None = None


@dataclass(frozen=True, slots=True)
class Graph:
    """Each object's node is followed by those of its attributes. Only text has the other fields."""

    nodes: tuple[Node, ...]
    edges: tuple[Edge, ...]
    text: str = ""
    phrases: tuple[Phrase, ...] = ()
    unknown_words: tuple[str, ...] = ()
    corrections: tuple[tuple[str, str], ...] = ()  # as typed, as read

    @property
    def objects(self) -> list[int]:
        """The object nodes, in the order of the text's mentions or the scene's objects."""
        return [index for index, node in enumerate(self.nodes) if node.kind == OBJECT]
