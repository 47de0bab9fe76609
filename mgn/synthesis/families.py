"""The question families: what each one asks, and the structure of its descriptions."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from executor.values import spell
from mgn.synthesis.descriptions import (
    MATCHING,
    SPATIAL,
    Description,
    DescriptionSampler,
    Hop,
    NoFitError,
    Plan,
)
from programs.operations import BOOLEAN
from programs.world import World

COUNT_COMPARISONS = {"greater_than": int.__gt__, "less_than": int.__lt__, "equal_integer": int.__eq__}

_PLAIN: Plan = ()
_SPATIAL: Plan = (Hop(SPATIAL),)
_MATCHING: Plan = (Hop(MATCHING),)
_PAIRS = [(first, second) for first in (_PLAIN, _SPATIAL) for second in (_PLAIN, _SPATIAL)]


@dataclass(frozen=True)
class Family:
    """A question family: one kind of question about descriptions of a fixed structure.

    ``asks`` is count, exist, query, equal (of attributes), either, or one of `COUNT_COMPARISONS`.
    """

    template: str
    asks: str
    plans: tuple[Plan, ...]
    attribute: str = ""
    among: bool = False  # for either: the union is filtered again, as in "how many cubes are … or …"
    counts: range = range(5)  # the answers to "how many"

    def answers(self, world: World, most_objects: int) -> list[str]:
        """List the answers to balance. Counts above half of the largest scene are too rare to include."""
        if self.asks == "query":
            return list(world.attributes[self.attribute])
        counts = [count for count in self.counts if count <= max(1, most_objects // 2)]
        return [str(count) for count in counts] if self.asks in ("count", "either") else ["yes", "no"]

    def draw(self, describer: DescriptionSampler) -> tuple[list[Description], str]:
        """Sample the descriptions of one question, and return them with its answer. Raises `NoFitError`."""
        if self.asks in ("query", "equal"):
            parts = [describer.one(plan, (self.attribute,)) for plan in self.plans]
            values = [describer.items[part.object][self.attribute] for part in parts]
            if self.asks == "query":
                return parts, values[0]
            if parts[0].objects == parts[1].objects:
                raise NoFitError
            return parts, spell(values[0] == values[1], BOOLEAN)
        if self.asks == "either":
            return self._draw_either(describer)
        parts = [describer.some(plan, bare=self.asks == "count") for plan in self.plans]
        counts = [part.objects.bit_count() for part in parts]
        if self.asks == "count":
            return parts, str(counts[0])
        if self.asks == "exist":
            return parts, spell(counts[0], BOOLEAN)
        _keep_apart(*parts)
        return parts, spell(COUNT_COMPARISONS[self.asks](*counts), BOOLEAN)

    def _draw_either(self, describer: DescriptionSampler) -> tuple[list[Description], str]:
        among = describer.some(_PLAIN) if self.among else Description({}, (), describer.everything)
        first, second = (describer.some(plan, among.filters) for plan in self.plans)
        _keep_apart(first, second)
        objects = (first.objects | second.objects) & among.objects
        for part, other in ((first, second), (second, first)):
            if any((wider | other.objects) & among.objects == objects for wider in part.without_each_link):
                raise NoFitError
        return [first, second, among], str(objects.bit_count())

    def tokens(self, parts: list[Description]) -> list[str]:
        """Return the program's steps in execution order."""
        first = parts[0]
        if self.asks in ("count", "exist"):
            return [*first.set_tokens(), self.asks]
        if self.asks == "either":
            return [*first.set_tokens(), *parts[1].set_tokens(), "union", *parts[2].filter_tokens(), "count"]
        if self.asks in COUNT_COMPARISONS:
            return [*first.set_tokens(), "count", *parts[1].set_tokens(), "count", self.asks]
        queries = [token for part in parts for token in (*part.object_tokens(), f"query_{self.attribute}")]
        return queries if self.asks == "query" else [*queries, f"equal_{self.attribute}"]


def _keep_apart(first: Description, second: Description) -> None:
    """Reject two descriptions if one is a subset of the other in every scene."""
    for part, whole in ((first, second), (second, first)):
        if whole.filters.items() <= part.filters.items() and all(link in part.links for link in whole.links):
            raise NoFitError


def clevr_families(world: World) -> list[Family]:
    """List CLEVR's families. None combines a matching relation with another relation or a comparison."""
    families: list[Family] = []
    plan = _PLAIN
    for template in ("zero_hop", "one_hop", "two_hop", "three_hop"):
        families += _about_one(world, template, plan)
        plan = (Hop(SPATIAL, plan),)
    for attribute in world.attributes:
        same = _about_one(world, "same_relate", (Hop(MATCHING, attribute=attribute),))
        families += [replace(family, counts=range(4)) for family in same if family.attribute != attribute]
    families += _about_one(world, "single_and", _SPATIAL * 2)
    for pair in _PAIRS:
        families += [Family("single_or", "either", pair, among=among) for among in (False, True)]
        families += [Family("compare_integer", asks, pair) for asks in COUNT_COMPARISONS]
        families += [Family("comparison", "equal", pair, attribute) for attribute in world.attributes]
    return families


def closure_families(world: World) -> list[Family]:
    """List the families of CLOSURE's seven tests. Each has its test's name as its template."""
    families = [
        Family("embed_spa_mat", "exist", ((Hop(MATCHING, _SPATIAL),),)),
        Family("embed_mat_spa", "exist", ((Hop(SPATIAL, _MATCHING),),)),
        Family("or_mat", "either", (_PLAIN, _MATCHING), counts=range(1, 4)),
        Family("or_mat_spa", "either", (_SPATIAL, _MATCHING), counts=range(1, 4)),
    ]
    for attribute in world.attributes:
        families += [
            Family("and_mat_spa", "query", (_MATCHING + _SPATIAL,), attribute),
            Family("compare_mat", "equal", (_MATCHING, _PLAIN), attribute),
            Family("compare_mat_spa", "equal", (_MATCHING, _SPATIAL), attribute),
        ]
    return families


def _about_one(world: World, template: str, plan: Plan) -> Iterator[Family]:
    yield Family(template, "count", (plan,))
    yield Family(template, "exist", (plan,))
    for attribute in world.attributes:
        yield Family(template, "query", (plan,), attribute)
