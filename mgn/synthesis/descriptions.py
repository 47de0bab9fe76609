"""Sample referring expressions: descriptions of the objects in a scene, as noun phrases give them."""

import random
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from executor.scene import Scene
from programs.world import World

SPATIAL, MATCHING = "relate", "same"
_TRIES = 12


class Hop(NamedTuple):
    """A template for a relational clause: its kind, its anchor's plan, and the attribute if that is fixed."""

    kind: str
    inner: "tuple[Hop, ...]" = ()
    attribute: str = ""


Plan = tuple[Hop, ...]  # a description's clauses: none, one, or two that must both hold


@dataclass(slots=True)
class RelationalClause:
    """A clause that selects the objects in relation ``name`` to ``anchor``, or sharing that attribute."""

    kind: str
    name: str
    anchor: "Description"
    objects: int


@dataclass(slots=True)
class Description:
    """A description by attribute ``filters`` and relational ``links``. Sets of objects are bit masks."""

    filters: dict[str, str]
    links: tuple[RelationalClause, ...]
    objects: int
    without_each_link: tuple[int, ...] = ()

    @property
    def object(self) -> int:
        """The index of the described object, if there is exactly one."""
        return self.objects.bit_length() - 1

    def set_tokens(self) -> list[str]:
        """Return the program steps that select the objects, in execution order."""
        tokens = [] if self.links else ["scene"]
        for link in self.links:
            tokens += link.anchor.object_tokens()
            tokens.append(f"relate[{link.name}]" if link.kind == SPATIAL else f"same_{link.name}")
        if len(self.links) == 2:
            tokens.append("intersect")
        return tokens + self.filter_tokens()

    def object_tokens(self) -> list[str]:
        return [*self.set_tokens(), "unique"]

    def filter_tokens(self) -> list[str]:
        return [f"filter_{attribute}[{value}]" for attribute, value in self.filters.items()]


class NoFitError(Exception):
    """This sample found nothing that fits the scene. Another attempt may succeed."""


class DescriptionSampler:
    """Samples descriptions for one scene. No clause is redundant: dropping one changes the objects."""

    def __init__(self, scene: Scene, world: World, rng: random.Random) -> None:
        self.rng = rng
        self.attributes = list(world.attributes)
        self.relations = [name for name in world.relations if name in scene.relationships]
        self.items = [item.attributes for item in scene.objects]
        self.everything = (1 << len(self.items)) - 1
        self.having = {name: dict.fromkeys(values, 0) for name, values in world.attributes.items()}
        for index, item in enumerate(self.items):
            for name in self.attributes:
                self.having[name][item[name]] |= 1 << index
        self.related = {
            name: [sum(1 << i for i in set(others)) for others in scene.relationships[name]]
            for name in self.relations
        }

    def one(self, plan: Plan, unsaid: Collection[str] = ()) -> Description:
        """Sample a description of exactly one object that mentions no attribute in ``unsaid``."""
        links = self._links(plan, unsaid)
        unsaid = {*unsaid, *(link.name for link in links if link.kind == MATCHING)}
        candidates = [
            item for index, item in enumerate(self.items) if _meet(links, self.everything) >> index & 1
        ]
        for _ in range(_TRIES if candidates else 0):
            found = self._filtered(links, self.rng.choice(candidates), unsaid, 0.55)
            if found and found.objects.bit_count() == 1:
                return found
        raise NoFitError

    def some(self, plan: Plan, unsaid: Collection[str] = (), bare: bool = False) -> Description:
        """Sample a description of any number of objects. It has a link or a filter unless ``bare``."""
        links = self._links(plan, ())
        unsaid = {*unsaid, *(link.name for link in links if link.kind == MATCHING)}
        for _ in range(_TRIES if self.items else 0):
            # Values are mostly those of one object, so that an empty set is a near miss.
            like = dict(self.rng.choice(self.items))
            if self.rng.random() < 0.3:
                name = self.rng.choice(self.attributes)
                like[name] = self.rng.choice(list(self.having[name]))
            found = self._filtered(links, like, unsaid, self.rng.uniform(0.15, 0.7))
            if found and (links or found.filters or bare):
                return found
        raise NoFitError

    def _links(self, plan: Plan, unshared: Collection[str]) -> tuple[RelationalClause, ...]:
        links = tuple([self._link(hop, unshared) for hop in plan])
        if len({link.anchor.objects for link in links}) < len(links):
            raise NoFitError
        return links

    def _link(self, hop: Hop, unshared: Collection[str]) -> RelationalClause:
        if hop.kind == SPATIAL:
            if not self.relations:
                raise NoFitError
            name, anchor = self.rng.choice(self.relations), self.one(hop.inner)
            return RelationalClause(SPATIAL, name, anchor, self.related[name][anchor.object])
        name = hop.attribute or self.rng.choice(self.attributes)
        if name in unshared:
            raise NoFitError
        anchor = self.one(hop.inner, (name,))
        return RelationalClause(
            MATCHING, name, anchor, self.having[name][self.items[anchor.object][name]] & ~anchor.objects
        )

    def _filtered(
        self,
        links: tuple[RelationalClause, ...],
        like: Mapping[str, str],
        unsaid: Collection[str],
        share: float,
    ) -> Description | None:
        """Filter by a random ``share`` of the values in ``like``. Return None if a link is redundant."""
        share *= min(1, 4 / len(self.attributes))  # keep noun phrases short in worlds with many attributes
        filters, passing = {}, self.everything
        for name in self.attributes:
            if name not in unsaid and self.rng.random() < share:
                filters[name] = like[name]
                passing &= self.having[name][like[name]]
        objects = _meet(links, passing)
        without = tuple([_meet(links[:i] + links[i + 1 :], passing) for i in range(len(links))])
        return None if objects in without else Description(filters, links, objects, without)


def _meet(links: Sequence[RelationalClause], objects: int) -> int:
    for link in links:
        objects &= link.objects
    return objects
