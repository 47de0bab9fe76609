"""An image parser from its folder, turned on files and on examples."""

import os
import warnings
from collections import OrderedDict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING

from PIL import Image

from executor.scene import Scene
from mgn.io.image_names import split_and_index
from mgn.io.images import ImageError, ImageSource, read_image
from mgn.io.model_folder import CONFIG, WEIGHTS, find_model, read_model
from mgn.io.output import PathLike
from mgn.io.stamps import file_stamp
from mgn.perception.example import Example
from parsers.image.plausibility import doubt
from parsers.image.settings import ParserSettings
from programs.errors import InputError

if TYPE_CHECKING:
    from parsers.image.parser import ImageParser

KIND, DEFAULT_PARSER = "parser", "parser"
BATCH = 4  # more images at once fall out of the processor's cache
REMEMBERED = 16_384  # scenes; CLEVR's val and test splits have 15,000 each


class NotClevrWarning(UserWarning):
    """A picture is plainly no CLEVR scene, so what the parser sees in it means nothing."""


@dataclass(frozen=True)
class ParserConfig:
    settings: ParserSettings
    training: dict[str, object]  # the command, data and seed that made it, and its validation figures


def load_parser(name: PathLike, device: str = "cpu") -> "ImageParser":
    """The parser in a folder, or the shipped one of that name."""
    from mgn.nn.devices import find_device
    from parsers.image.parser import ImageParser

    parser = read_model(find_model(name), KIND, ParserConfig, lambda config: ImageParser(config.settings))
    return parser.to(find_device(device)).eval()


class SceneParser:
    """Sees scenes in images. The parser, a folder or a shipped one's name, loads when first needed.

    ``failures`` maps each file that could not be read to the cause.
    """

    def __init__(self, parser: PathLike | None = None, device: str = "cpu") -> None:
        self.name, self.device = parser or DEFAULT_PARSER, device
        self.failures: dict[Path, str] = {}
        self._seen: OrderedDict[tuple[Path, str], Scene | None] = OrderedDict()  # by file and content

    @cached_property
    def parser(self) -> "ImageParser":
        from parsers.image.layers import fold_normalization

        parser = load_parser(self.name, self.device)
        fold_normalization(parser)
        return parser

    @property
    def stamp(self) -> str:
        """Changes when the parser does."""
        return " ".join(file_stamp(find_model(self.name) / name) for name in (CONFIG, WEIGHTS))

    def see(self, image: ImageSource) -> Scene:
        """The scene in a file, a PIL image or an array."""
        scene = next(self.see_all([image]))
        if scene is None:
            raise InputError(self.failures[Path(str(image))])
        return scene

    def see_all(self, images: Iterable[ImageSource]) -> Iterator[Scene | None]:
        """A scene for each image, a few at a time; None for a file that cannot be read."""
        stream = iter(images)
        while sources := list(islice(stream, BATCH)):
            pictures = {}
            for index, source in enumerate(sources):
                try:
                    pictures[index] = read_image(source)
                except ImageError as error:
                    if not isinstance(source, str | os.PathLike):
                        raise
                    self.failures[Path(source)] = str(error)
            scenes = iter(self.parser.parse(list(pictures.values())) if pictures else ())
            for index, source in enumerate(sources):
                yield _finished(next(scenes), pictures[index], source) if index in pictures else None

    def with_scenes(self, examples: Sequence[Example]) -> list[Example]:
        """The examples, with a scene for each that has only an image. No recent image is parsed again."""
        paths = dict.fromkeys(e.image for e in examples if e.scene is None and e.image)
        keys = {path: (path, file_stamp(path)) for path in paths}
        new = [key for key in keys.values() if key not in self._seen]
        self._seen.update(zip(new, self.see_all(path for path, _ in new), strict=True))
        seen = [
            replace(example, scene=self._seen[keys[example.image]])
            if example.scene is None and example.image
            else example
            for example in examples
        ]
        for key in keys.values():
            self._seen.move_to_end(key)
        while len(self._seen) > REMEMBERED:
            self._seen.popitem(last=False)
        return seen


Eyes = SceneParser  # its other public name
ParserLike = SceneParser | PathLike | None


def open_parser(parser: ParserLike, device: str = "cpu") -> SceneParser:
    """A parser as it is, or that of a folder or a name. By default, the shipped one."""
    return SceneParser(parser, device) if isinstance(parser, str | os.PathLike | None) else parser


def _finished(scene: Scene, picture: Image.Image, source: ImageSource) -> Scene:
    """Name the scene after its file, and warn if the picture is none of CLEVR's."""
    path = Path(source) if isinstance(source, str | os.PathLike) else None
    if reason := doubt(picture, scene):
        message = f"{path or 'the image'} does not look like a CLEVR scene: {reason}"
        warnings.warn(message, NotClevrWarning, stacklevel=3)
    if path is None:
        return scene
    split, index = split_and_index(path.name)
    return replace(scene, image_index=index, image_filename=path.name, split=split)
