"""Loading the CLEVR image parser, and running it on image files and examples."""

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
from tqdm import tqdm

from executor.scene import Scene
from mgn.io.image_names import split_and_index
from mgn.io.images import GROUND, ImageError, ImageSource, read_image
from mgn.io.model_folder import CONFIG, WEIGHTS, find_model, read_model
from mgn.io.output import PathLike
from mgn.io.stamps import file_stamp
from mgn.perception.cropping import uncropped
from mgn.perception.example import Example, not_clevr
from parsers.image.plausibility import doubt
from parsers.image.settings import ParserSettings
from programs.errors import InputError

if TYPE_CHECKING:
    from parsers.image.parser import ImageParser

KIND, DEFAULT_PARSER = "parser", "parser"
PHOTO_PARSER = "photo-parser"  # both a kind of model folder and the name of the shipped model
BATCH = 4  # larger batches do not fit in the CPU cache
REMEMBERED = 16_384  # the number of cached scenes; CLEVR's val and test splits have 15,000 each


class NotClevrWarning(UserWarning):
    """Warns that a picture is clearly not a CLEVR scene, so that its parsed scene is meaningless."""


@dataclass(frozen=True)
class ParserConfig:
    """The contents of an image parser's config file."""

    settings: ParserSettings
    training: dict[str, object]  # the training command, data and seed, and the validation results


def load_parser(name: PathLike, device: str = "cpu") -> "ImageParser":
    """Load an image parser from a folder, or the shipped parser of that name."""
    from mgn.nn.devices import find_device
    from parsers.image.parser import ImageParser

    parser = read_model(find_model(name), KIND, ParserConfig, lambda config: ImageParser(config.settings))
    return parser.to(find_device(device)).eval()


class SceneParser:
    """Parses images of CLEVR scenes into `Scene` objects.

    ``parser`` is a model folder or the name of a shipped parser, and is loaded on first use. ``failures``
    maps each file that could not be read to the reason.
    """

    kind, batch, remembered = KIND, BATCH, REMEMBERED
    clear = GROUND  # the colour that fills transparent pixels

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
        """A fingerprint that changes whenever the parser's files change."""
        return " ".join(file_stamp(find_model(self.name) / name) for name in (CONFIG, WEIGHTS))

    def parse(self, pictures: Sequence[Image.Image]) -> list[Scene]:
        """Parse upright RGB pictures into scenes."""
        scenes = self.parser.parse(list(pictures))
        return [
            uncropped(self.parser, picture, replace(scene, doubt=doubt(picture, scene)))
            for picture, scene in zip(pictures, scenes, strict=True)
        ]

    def see(self, image: ImageSource) -> Scene:
        """Parse a file, a PIL image or an array into a scene. Recently parsed files come from a cache."""
        if isinstance(image, str | os.PathLike) and Path(image).is_file():
            scene = self.with_scenes([Example("", image=Path(image))])[0].scene
        else:
            scene = next(self.see_all([image]))
        if scene is None:
            raise InputError(self.failures[Path(str(image))])
        return scene

    def see_all(self, images: Iterable[ImageSource]) -> Iterator[Scene | None]:
        """Parse images in batches, yielding a scene for each, or None for a file that cannot be read."""
        stream = iter(images)
        while sources := list(islice(stream, self.batch)):
            pictures = {}
            for index, source in enumerate(sources):
                try:
                    pictures[index] = read_image(source, self.clear)
                except ImageError as error:
                    if not isinstance(source, str | os.PathLike):
                        raise
                    self.failures[Path(source)] = str(error)
            readable = list(pictures.values()), [sources[index] for index in pictures]
            scenes = iter(self._scenes_of(*readable) if pictures else ())
            for index, source in enumerate(sources):
                yield _finished(next(scenes), source) if index in pictures else None

    def _scenes_of(self, pictures: Sequence[Image.Image], sources: Sequence[ImageSource]) -> list[Scene]:
        return self.parse(pictures)

    def with_scenes(self, examples: Sequence[Example]) -> list[Example]:
        """Return the examples with a scene added to each that has only an image. Recent ones are cached."""
        paths = dict.fromkeys(e.image for e in examples if e.scene is None and e.image)
        keys = {path: (path, file_stamp(path)) for path in paths}
        new = [key for key in keys.values() if key not in self._seen]
        found = self.see_all(path for path, _ in new)
        # The progress bar appears only on a terminal, and only if the work is slow.
        self._seen.update(
            zip(
                new,
                tqdm(found, total=len(new), unit="image", leave=False, disable=None, delay=5),
                strict=True,
            )
        )
        seen = [
            replace(example, scene=self._seen[keys[example.image]])
            if example.scene is None and example.image
            else example
            for example in examples
        ]
        for key in keys.values():
            self._seen.move_to_end(key)
        while len(self._seen) > self.remembered:
            self._seen.popitem(last=False)
        return seen


def _finished(scene: Scene, source: ImageSource) -> Scene:
    """Name the scene after its file, and warn if the picture does not look like CLEVR."""
    path = Path(source) if isinstance(source, str | os.PathLike) else None
    if message := not_clevr(scene, path or "the image"):
        warnings.warn(message, NotClevrWarning, stacklevel=3)
    if path is None:
        return scene
    split, index = split_and_index(path.name)
    return replace(scene, image_index=index, image_filename=path.name, split=split)
