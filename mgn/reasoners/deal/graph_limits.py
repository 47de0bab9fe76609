"""Warnings for the answers of a DEAL model on real scene graphs."""

from collections.abc import Sequence

from executor.scene import Scene
from executor.soft.implied import implied_facts
from mgn.perception.example import ROUGH_GRAPH
from programs.world import World

_LEAST_CONFIDENCE = 0.75  # for a yes or a no, halfway between a guess and certainty
# The model is trained on GQA's question types, which do not count, deny existence or quantify.
_UNLEARNED = frozenset(["many", "number", "count", "more", "fewer", "most", "no", "none", "every", "each"])


def graph_warning(
    words: Sequence[str], scene: Scene, world: World, answer: str, confidence: float
) -> str | None:
    if scene.parsed:
        return ROUGH_GRAPH
    if unlearned := sorted(_UNLEARNED.intersection(words)):
        return f"the model never learned what {unlearned[0]!r} asks; use the default model"
    if answer == "no" and (relation := _implied_relation(words, scene, world)):
        return f"the model follows only stated edges, and the graph may imply {relation!r}"
    if confidence < _LEAST_CONFIDENCE:
        return "the model is unsure of this answer"
    return None


def _implied_relation(words: Sequence[str], scene: Scene, world: World) -> str | None:
    """Return a relation in the question that the graph implies by a converse or by its boxes, if any."""
    implied, said = implied_facts(scene, world), f" {' '.join(words)} "
    relations = [edge.label for edge in implied.edges]
    relations += [relation for relation, chances in implied.from_boxes.items() if chances.any()]
    return next((one for one in relations if f" {one.removeprefix('to the ')} " in said), None)
