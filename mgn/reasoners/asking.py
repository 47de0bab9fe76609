"""Asking any reasoner one question."""

from typing import TYPE_CHECKING

from mgn.formats.output import PathLike
from mgn.reasoners.interface import Example, Prediction, Reasoner, check_reasoner
from mgn.reasoners.sources import is_image, load_scene
from parsers.lexicon import check_question
from programs.errors import InputError

if TYPE_CHECKING:
    from executor.scene import Scene
    from mgn.formats.images import ImageSource


def ask(
    reasoner: Reasoner,
    /,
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
    example = example_of(reasoner, source, question, image_index, parser, device)
    return reasoner.predict([example])[0]


def example_of(
    reasoner: Reasoner,
    source: "Scene | ImageSource",
    question: str,
    image_index: int | None = None,
    parser: PathLike | None = None,
    device: str = "cpu",
) -> Example:
    """What `ask` shows the reasoner: a scene, or the regions that its own detector finds."""
    check_reasoner(reasoner)
    check_question(question)
    detector = getattr(reasoner, "detector", None)
    if detector is None or not is_image(source):
        return Example(question, load_scene(source, image_index, reasoner.world, parser, device))
    if parser is not None:
        raise InputError("this model looks at images through its own detector, so it takes no parser")
    return Example(question, regions=detector.regions(source))


class Asking(Reasoner):
    """A reasoner with `ask` as a method."""

    ask = ask
