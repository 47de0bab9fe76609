"""Region detectors, backed by one of our image parsers or by a model from the Hugging Face hub."""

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
    """The interface of a model that finds an image's regions and their features."""

    name: str

    def regions(self, image: ImageSource) -> Regions: ...


class ParserDetector:
    """A detector whose regions are the objects found by a CLEVR image parser, with their pooled features."""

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
    """A detector whose regions are a `PhotoParser`'s objects, with rough word probabilities as features."""

    def __init__(self, name: str, parser: SceneParser) -> None:
        self.name, self.parser = name, parser

    def regions(self, image: ImageSource) -> Regions:
        sighting = cast("PhotoScene", self.parser.see(image)).sighting
        assert sighting is not None
        return Regions(sighting.guesses.sigmoid().numpy(), sighting.boxes.numpy())


def open_detector(name: str, device: str = "cpu") -> Detector:
    """Open one of our image parsers, by folder or shipped name, or else a detector from the hub."""
    # A hub model's folder also has a config.json, but its weights file has another name.
    weights = [folder / WEIGHTS for folder in (Path(name), SHIPPED / name)]
    if any(map(os.path.isfile, weights)):  # Path.is_file raises for a name that is too long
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
    """Detect regions in images, write them to the region store ``out``, and return the number of images.

    ``images`` is a list of files, or a folder that is searched recursively.
    """
    paths = ImageFolder(images).paths() if isinstance(images, str | os.PathLike) else images
    finder, bar = open_detector(detector, device), tqdm(paths, unit="image", disable=not progress or None)
    return write_regions(out, ((path.name, finder.regions(path)) for path in bar), detector)
