"""Asking any reasoner about one scene or picture."""

from collections.abc import Sequence
from dataclasses import replace

from mgn.datasets.given_scenes import SceneLike
from mgn.io.images import ImageSource
from mgn.perception.example import Example
from mgn.perception.pipeline import perception_of
from mgn.perception.scene_parser import ParserLike
from mgn.perception.sources import is_image, load_scene
from mgn.reasoners.interface import Prediction, Reasoner, check_reasoner, worlds_of
from parsers.text.lexicon import check_question
from programs.world import World


def ask(
    reasoner: Reasoner,
    /,
    source: "SceneLike | ImageSource",
    question: str,
    image_index: int | str | None = None,
    parser: ParserLike = None,
    device: str = "cpu",
) -> Prediction:
    """Answer a question about a scene, a networkx graph, a list of triples, a scene file or an image.

    Args:
        image_index: the index or name of the scene to use, if the source holds several.
        parser: a `SceneParser`, or an image parser's folder or name. By default, the shipped one.
        device: where the image parser runs.
    """
    examples = examples_of(reasoner, source, [question], image_index, parser, device)
    return reasoner.predict(examples)[0]


def examples_of(
    reasoner: Reasoner,
    source: "SceneLike | ImageSource",
    questions: Sequence[str],
    image_index: int | str | None = None,
    parser: ParserLike = None,
    device: str = "cpu",
) -> list[Example]:
    """Build the reasoner's input for each question. The source is read only once."""
    check_reasoner(reasoner)
    for question in questions:
        check_question(question)
    if is_image(source):
        seen = perception_of(reasoner, worlds_of(reasoner), parser, device).look(questions[0], source)
    else:
        seen = Example(questions[0], load_scene(source, image_index, worlds_of(reasoner)))
    return [replace(seen, question=question) for question in questions]


class Asking(Reasoner):
    """A reasoner with `ask` as a method."""

    ask = ask

    @property
    def worlds(self) -> tuple[World, ...]:
        """The model's worlds. A scene is answered in the first that it belongs to, or else in the last."""
        return (self.world,)
