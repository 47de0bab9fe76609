"""Asking any reasoner one question."""

from typing import TYPE_CHECKING

from mgn.formats.output import PathLike
from mgn.reasoners.interface import Example, Prediction, Reasoner
from mgn.reasoners.sources import load_scene
from parsers.lexicon import check_question

if TYPE_CHECKING:
    from executor.scene import Scene
    from mgn.formats.images import ImageSource


def ask(
    reasoner: Reasoner,
    source: "Scene | ImageSource",
    question: str,
    image_index: int | None = None,
    parser: PathLike | None = None,
    device: str = "cpu",
) -> Prediction:
    """Answer a question about a scene, a scene file or an image.

    Args:
        image_index: which scene, if the file holds several.
        parser: the image parser's folder or name, if not the shipped one.
        device: where the image parser runs.
    """
    check_question(question)
    scene = load_scene(source, image_index, reasoner.world, parser, device)
    return reasoner.predict([Example(question, scene)])[0]


class Asking(Reasoner):
    """A reasoner with `ask` as a method."""

    ask = ask
