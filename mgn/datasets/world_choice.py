"""Detect which of several worlds a scene file was written for."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from mgn.datasets.open_scenes import is_about_words
from mgn.datasets.spelling import Spelling
from mgn.io.decoding import tidy
from programs.world import World


class RecordSample(NamedTuple):
    """The objects in a file's first records, and whether those records have edges."""

    objects: Sequence[dict[str, Any]]
    has_edges: bool


def world_written_for(sample: RecordSample, worlds: Sequence[World]) -> World:
    """Return the first world that fits the sample, or else the last.

    A few typos do not rule a world out. Reading the file then reports them, which is better than answering
    questions about a misspelt scene.
    """
    return next((world for world in worlds[:-1] if _fits(sample, world)), worlds[-1])


def _fits(sample: RecordSample, world: World) -> bool:
    if not world.required_attributes:
        return True
    objects = [tidy(fields) for fields in sample.objects]
    if sample.has_edges or any(_has_labels(fields, world) for fields in objects):
        return False
    spelling = Spelling(world)
    nouns = {str(fields[world.noun_attribute]) for fields in objects if world.noun_attribute in fields}
    if len(nouns) > 1 and not any(map(spelling.is_value, nouns)):
        return False
    return 2 * sum(_is_described(fields, world, spelling) for fields in objects) >= len(objects)


def _has_labels(fields: dict[str, Any], world: World) -> bool:
    return "labels" in fields or any(isinstance(fields.get(name), Mapping) for name in world.attributes)


def _is_described(fields: dict[str, Any], world: World, spelling: Spelling) -> bool:
    """Return whether most of an object's words belong to the world, and no other word replaces its noun."""
    known = [spelling.is_value(fields[name]) for name in world.attributes if name in fields]
    if len(known) < len(world.attributes):  # other fields, such as an id, count only if one is missing
        known += [
            False for name, held in fields.items() if name not in world.attributes and is_about_words(held)
        ]
    return all(known) or (world.noun_attribute in fields and 2 * sum(known) > len(known))
