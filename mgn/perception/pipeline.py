"""The perception step, which turns pictures into a reasoner's input: scenes or detected regions."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from mgn.io.images import ImageError, ImageSource
from mgn.io.stamps import file_stamp
from mgn.perception.example import Example
from mgn.perception.image_parser import DEFAULT_PARSER, KIND, REMEMBERED
from mgn.perception.scene_parser import ParserLike, open_parser
from programs.errors import InputError
from programs.memo import Memo
from programs.world import World

if TYPE_CHECKING:
    from mgn.datasets.regions import Regions
    from mgn.perception.detectors import Detector


class Perception:
    """Turns pictures into regions with ``detector`` or, if there is none, into scenes with ``parser``."""

    def __init__(
        self, detector: "Detector | None" = None, parser: ParserLike = None, device: str = "cpu"
    ) -> None:
        self.detector, self.parser = detector, open_parser(parser, device)
        self._regions_of = Memo(self._detect, REMEMBERED)

    def look(self, question: str, image: ImageSource) -> Example:
        """Build an example from a question and an image, which is a file, a PIL image or an array."""
        if self.detector is None:
            return Example(question, self.parser.see(image))
        return Example(question, regions=self.detector.regions(image))

    def prepare(self, examples: Sequence[Example]) -> list[Example]:
        """Add scenes or regions to the examples that have image files. Recent results are cached."""
        if self.detector is None:
            return self.parser.with_scenes(examples)
        stamp = cache(file_stamp)  # many questions share a picture
        return [self._with_regions(example, stamp) for example in examples]

    def failure(self, example: Example) -> str | None:
        """Return the reason why a prepared example's image could not be read, or None."""
        unseen = example.regions is None and (self.detector or example.scene is None)
        return self.parser.failures.get(example.image) if example.image and unseen else None

    def _detect(self, image: Path, stamp: str) -> "Regions":
        assert self.detector is not None
        return self.detector.regions(image)

    def _with_regions(self, example: Example, stamp: Callable[[Path], str]) -> Example:
        if example.regions is not None or example.image is None:
            return example
        try:
            return replace(example, regions=self._regions_of(example.image, stamp(example.image)))
        except ImageError as error:
            self.parser.failures[Path(example.image)] = str(error)
            return example


def perception_of(
    reasoner: object, worlds: Sequence[World], parser: ParserLike = None, device: str = "cpu"
) -> Perception:
    """Return the perception step that ``reasoner`` needs. The default parser is chosen by ``worlds``."""
    detector, own = getattr(reasoner, "detector", None), getattr(reasoner, "perception", None)
    if detector is None:
        chosen = open_parser(parser, device, worlds)
        if parser is None and own is not None and own.parser.kind == chosen.kind != KIND:
            return own  # this keeps the pretrained models loaded
        return Perception(None, chosen)
    name = open_parser(parser).name
    if name != DEFAULT_PARSER and name != detector.name:
        raise InputError("this model looks at images through its own detector, so it takes no parser")
    return own or Perception(detector)
