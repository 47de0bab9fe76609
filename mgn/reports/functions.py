"""A list of the program language's functions, each with an example that fits a given scene."""

from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from executor.scene import HALF_ATTRIBUTES, Scene
from programs.errors import ProgramError
from programs.notation import parse_program
from programs.operations import BOOLEAN, INTEGER, OBJECT, SET, Operation, built_in
from programs.world import World

# What each operation returns, by topic.
MEANINGS = {
    "Finding objects": {
        "scene": "All the objects.",
        "filter": "Those that have the label.",
        "exclude": "Those that do not have the label.",
        "unique": "The set's one object. It fails on none or several.",
        "the": "The same set. It fails if that is empty.",
        "relate": "The objects that stand in the relation to the object.",
        "subjects": "The objects that stand in the relation to one of the set.",
        "objects": "The objects to which one of the set stands in the relation.",
        "union": "The objects that are in either set.",
        "intersect": "The objects that are in both sets.",
        "without": "The first set, less the second.",
        "just": "The set that holds one object.",
        "pair": "The set that holds two objects.",
        "either": "The object, if it is in one of the two sets.",
    },
    "Answers": {
        "count": "The number of objects.",
        "exist": "Whether there is any object.",
        "query": "The object's value of the attribute.",
        "describe": "The objects' commonest word of the kind.",
        "list": "The objects' different values, in alphabetical order.",
        "choose": "The first option that one of the objects has.",
        "relation": "The first option in which the first set stands to the second.",
        "where": "What the objects are on, in or near, or else their third of the picture.",
    },
    "Logic": {
        "and": "Whether both hold.",
        "or": "Whether at least one holds.",
        "not": "The opposite.",
        "among": "Whether the object is in the set.",
        "all": "Whether all of the first set is in the second.",
        "only": "Whether the two sets are equal.",
        "most": "Whether over half of the first set is in the second.",
        "half": "Whether just half of the first set is in the second.",
    },
    "Comparing attributes": {
        "equal": "Whether two values are equal.",
        "same": "The other objects that have the object's value.",
        "like": "The objects that have the value of another object of the set.",
        "unlike": "The objects that do not have the object's value.",
        "sharing": "The objects that share a word of the kind with another object of the set.",
        "shared": "The value that all the objects have.",
        "all_same": "Whether all the objects have one value.",
        "uniform": "Whether the objects have at most one word of the kind.",
        "alike": "Whether the two sets share a word of the kind.",
        "common": "The first kind of which the two sets share a word.",
        "alike_in": "The attributes in which the objects agree.",
        "differ_in": "The attributes in which the objects differ.",
        "repeated": "Those that share their value with another of them.",
        "identical": "Those that equal another of them in every attribute.",
        "distinct": "The number of different values.",
        "commonest": "Those that have the commonest value.",
        "rarest": "Those that have the rarest value.",
    },
    "Numbers": {
        "number": "A number from 0 to 20.",
        "add": "The sum.",
        "subtract": "The first less the second. It fails below 0.",
        "difference": "The absolute difference.",
        "times": "The product with the number in brackets.",
        "less_than": "Whether the first number is smaller.",
        "greater_than": "Whether the first number is larger.",
        "at_least": "Whether the first number is at least the second.",
        "at_most": "Whether the first number is at most the second.",
        "even": "Whether the number is even.",
        "exactly": "The set, if it has just so many objects.",
        "more": "The larger set.",
        "fewer": "The smaller set.",
    },
    "Space and size": {
        "extreme": "The first object in an order, such as left, top, large or tall.",
        "first": "The first so many objects in an order.",
        "nth": "The object at that place in an order.",
        "larger": "The objects that are larger than the object.",
        "smaller": "The objects that are smaller than the object.",
        "relate_all": "The objects that stand in the relation to all of the set.",
        "side": "Those in that half of the scene.",
        "directly": "The first of the set that lies in that direction from the object.",
        "nearest": "The object of the first set that is nearest to the second.",
        "farthest": "The object of the first set that is farthest from the second.",
        "closer": "Whether the first object is closer to the second than the third is.",
        "near": "The objects that are near one of the set.",
        "touching": "The objects that touch one of the set.",
        "together": "Those that are near another of them.",
        "between": "The objects that lie between two of the set.",
        "hidden_by": "The objects that one of the set partly hides.",
        "hiding": "The objects that partly hide one of the set.",
    },
    "Belonging": {
        "belonging_to": "What these owners have, wear or hold, and what is on or in them.",
        "enclosed_by": "What lies within these owners' boxes.",
        "owners_of": "The objects to which one of these things belongs.",
        "with_most": "The owner, of the first set, that has most of the second.",
        "with_fewest": "The owner, of the first set, that has fewest of the second.",
        "with_at_least": "The objects that have at least so many of the things.",
        "with_at_most": "The objects that have at most so many of the things.",
        "with_exactly": "The objects that have just so many of the things.",
        "with_distinct": "The objects whose things have just so many different values.",
    },
}
# These say little about a set of one kind of object, so their examples start from the whole scene.
_ON_ALL_OBJECTS = (
    *("filter", "exclude", "without", "list", "repeated", "identical", "distinct", "commonest", "rarest"),
    *("extreme", "first", "nth", "side", "directly", "nearest", "farthest", "together", "between"),
    *("with_most", "with_fewest", "alike_in", "differ_in"),
)


class FunctionEntry(NamedTuple):
    """A function's entry in the list: its name, what it returns, and an example call."""

    name: str
    meaning: str
    example: str


def list_functions(scene: Scene, world: World) -> dict[str, list[FunctionEntry]]:
    """List the world's functions by topic, with examples that use the scene's own words."""
    examples = _Examples(scene, world)
    return {
        topic: [
            FunctionEntry(name, meaning, call)
            for name, meaning in meanings.items()
            if (call := examples.of(name))
        ]
        for topic, meanings in MEANINGS.items()
    }


class _Examples:
    """Writes a call for an operation by filling in each input according to its type."""

    def __init__(self, scene: Scene, world: World) -> None:
        self.world = world
        labels = [
            label
            for item in scene.objects
            for label in item.holding
            if not item.is_setting and label.attribute not in HALF_ATTRIBUTES
        ]
        attributes = list(world.attributes) or ["name"]
        self.attribute = attributes[-1]
        nouns = [label.value for label in labels if label.attribute == self.attribute]
        self.words = _two_commonest(nouns, next(iter(world.attributes.get(self.attribute, ())), "thing"))
        self.relations = _two_commonest(
            [edge.label for edge in scene.edges] or [*scene.relationships], "left"
        )
        if edge := next((edge for edge in scene.edges if edge.label == self.relations[0]), None):
            names = [scene.objects[end].value_of(self.attribute) for end in (edge.subject, edge.reference)]
            self.words = [name or word for name, word in zip(names, self.words, strict=True)]

    def of(self, name: str) -> str | None:
        """Return an example call of the function, or None if the world lacks it."""
        for operation in built_in().values():
            if operation.name == name:
                inputs = ", ".join(self._inputs(operation))
                with suppress(ProgramError):
                    return str(parse_program(f"{self._token(operation)}({inputs})", self.world))
        return None

    def _token(self, operation: Operation) -> str:
        if operation.argument in ("attribute", "type"):
            return f"{operation.name}_{self.attribute}"
        by_name = {
            "exclude": self.words[0],
            "choose": "|".join(self.words),
            "objects": self.relations[0],
            "relation": "|".join(self.relations),
            "side": "left",
            "directly": "right",
        }
        by_kind = {
            "label": self.words[0],
            "relation": self.relations[0],
            "words": self.attribute,
            "order": "large",
            "number": "2",
        }
        argument = by_name.get(operation.name) or by_kind.get(operation.argument or "")
        return f"{operation.name}[{argument}]" if argument else operation.name

    def _inputs(self, operation: Operation) -> Iterator[str]:
        for place, kind in enumerate(operation.inputs):
            word = self.words[
                1 if operation.name in ("subjects", "relate_all", "belonging_to") else place % 2
            ]
            some = f"filter[{word}](scene)"
            if kind == SET:
                is_first = place == operation.inputs.index(SET)
                yield "scene" if operation.name in _ON_ALL_OBJECTS and is_first else some
            elif kind == INTEGER:
                yield "number[1]" if place or SET in operation.inputs else "count(scene)"
            else:
                yield {OBJECT: f"#{place}", BOOLEAN: f"exist({some})"}.get(
                    kind, f"query_{self.attribute}(#{place})"
                )


def _two_commonest(words: list[str], default: str) -> list[str]:
    found = [word for word, _ in Counter(words).most_common(2)] or [default]
    return [found[0], found[-1]]
