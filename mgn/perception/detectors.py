"""What finds the regions of a picture: one of our parsers, or a model from the hub."""

import os
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Protocol, cast

import numpy as np
from tqdm import tqdm

from mgn.datasets.image_folder import ImageFolder
from mgn.datasets.region_store import write_regions
from mgn.datasets.regions import Regions
from mgn.io.images import ImageSource, read_image
from mgn.io.model_folder import SHIPPED, WEIGHTS
from mgn.io.output import PathLike
from mgn.perception.hub_detector import DEFAULT_DETECTOR, HubDetector
from mgn.perception.image_parser import PHOTO_PARSER, SceneParser, load_parser
from mgn.perception.scene_parser import open_parser

if TYPE_CHECKING:
    from mgn.perception.photographs.scenes import PhotoScene
    from parsers.image.parser import ImageParser


class Detector(Protocol):
    """Finds the regions of a picture."""

    name: str

    def regions(self, image: ImageSource) -> Regions: ...


class ParserDetector:
    """The objects that an image parser finds, with the pooled features that its heads read."""

    def __init__(self, name: str, device: str = "cpu") -> None:
        self.name, self.device = name, device

    @cached_property
    def parser(self) -> "ImageParser":
        return load_parser(self.name, self.device)

    def regions(self, image: ImageSource) -> Regions:
        picture = read_image(image, SceneParser.clear)
        scene, features = self.parser.describe([picture])[0]
        boxes = np.reshape([item.box or () for item in scene.objects], (-1, 4)) / (picture.size * 2)
        order = np.argsort([-(item.confidence or 0) for item in scene.objects], kind="stable")
        return Regions(features[order].astype(np.float32), boxes[order].astype(np.float32))


class PhotoDetector:
    """The objects that a `PhotoParser` finds, with a rough probability for each word of its vocabulary."""

    def __init__(self, name: str, parser: SceneParser) -> None:
        self.name, self.parser = name, parser

    def regions(self, image: ImageSource) -> Regions:
        sighting = cast("PhotoScene", self.parser.see(image)).sighting
        assert sighting is not None
        return Regions(sighting.guesses.sigmoid().numpy(), sighting.boxes.numpy())


def open_detector(name: str, device: str = "cpu") -> Detector:
    """An image parser of ours, by folder or shipped name, or else a detector of the hub's."""
    # The hub's folders have a config.json too, but call their weights otherwise.
    if any((folder / WEIGHTS).is_file() for folder in (Path(name), SHIPPED / name)):
        parser = open_parser(name, device)
        return PhotoDetector(name, parser) if parser.kind == PHOTO_PARSER else ParserDetector(name, device)
    return HubDetector(name, device)


def detect_regions(
    images: PathLike | Sequence[Path],
    out: PathLike,
    detector: str = DEFAULT_DETECTOR,
    device: str = "cpu",
    progress: bool = False,
) -> int:
    """Store in ``out`` the regions of some images, or of all in and below a folder. Returns their number."""
    paths = ImageFolder(images).paths() if isinstance(images, str | os.PathLike) else images
    finder, bar = open_detector(detector, device), tqdm(paths, unit="image", disable=not progress or None)
    return write_regions(out, ((path.name, finder.regions(path)) for path in bar), detector)
