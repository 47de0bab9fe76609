"""A question with what it is about, before and after its picture has been looked at."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from executor.scene import Scene

if TYPE_CHECKING:
    from mgn.datasets.regions import Regions

ROUGH_GRAPH = "this rests on the photograph's rough graph, which is often wrong"


@dataclass(frozen=True, slots=True)
class Example:
    """A question, with what it is about: a scene, an image file, or region features.

    MGN and DEAL also take a networkx graph, triples or a scene file's record for the ``scene``.
    """

    question: str
    scene: Scene | None = None
    image: Path | None = None
    regions: "Regions | None" = None


def not_clevr(scene: Scene | None, picture: object = "the picture") -> str | None:
    """The warning for a scene that was parsed from a picture unlike CLEVR's."""
    if scene is None or scene.doubt is None:
        return None
    remedy = "--model gqa takes every picture for a photograph"
    return f"{picture} does not look like a CLEVR scene: {scene.doubt}; {remedy}"
