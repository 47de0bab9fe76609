"""The input of a reasoner: a question with its scene, image or region features."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from executor.scene import Scene

if TYPE_CHECKING:
    from mgn.datasets.regions import Regions

ROUGH_GRAPH = "this rests on the photograph's rough graph, which is often wrong"


@dataclass(frozen=True, slots=True)
class Example:
    """A question together with the scene, image file or region features that it asks about.

    MGN and DEAL also accept a networkx graph, triples or a record from a scene file as the ``scene``.
    """

    question: str
    scene: Scene | None = None
    image: Path | None = None
    regions: "Regions | None" = None


def not_clevr(scene: Scene | None, picture: object = "the picture") -> str | None:
    """Return a warning if the scene was parsed from a picture that does not look like CLEVR, else None."""
    if scene is None or scene.doubt is None:
        return None
    remedy = "the model gqa takes every picture for a photograph (--model gqa)"
    return f"{picture} does not look like a CLEVR scene: {scene.doubt}; {remedy}"
