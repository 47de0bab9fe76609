"""What finds regions: in a scene, or in a picture by our image parser or by a model from the hub."""

import os
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from tqdm import tqdm

from executor.scene import Scene, SceneError
from mgn.formats.image_folder import ImageFolder
from mgn.formats.images import ImageSource, read_image
from mgn.formats.model_folder import SHIPPED, WEIGHTS
from mgn.formats.output import PathLike
from mgn.formats.region_store import write_regions
from mgn.formats.regions import Regions
from mgn.reasoners.hub_detector import DEFAULT_DETECTOR, HubDetector
from mgn.reasoners.interface import Detector
from mgn.reasoners.seeing import load_parser
from programs.world import World

if TYPE_CHECKING:
    from parsers.image.parser import ImageParser


def scene_regions(scene: Scene, world: World) -> Regions:
    """A region for each object. Its features flag its attribute values. Its position says, for each
    relation, how many objects stand in that relation to it, which needs no coordinates."""
    values = [(name, value) for name, known in world.attributes.items() for value in known]
    features = np.zeros((len(scene.objects), len(values)), np.float32)
    for index, item in enumerate(scene.objects):
        features[index] = [item.attributes.get(name) == value for name, value in values]
        if features[index].sum() < len(world.attributes):
            raise SceneError(
                f"{scene.describe(index)} lacks a known value for one of {', '.join(world.attributes)}"
            )
    positions = np.zeros((len(scene.objects), max(1, len(world.relations))), np.float32)
    for column, relation in enumerate(world.relations):
        if relation not in scene.relationships:
            raise SceneError(f"the scene lacks the relation {relation!r}")
        positions[:, column] = [len(others) for others in scene.relationships[relation]]
    return Regions(features, positions)


class ParserDetector:
    """The objects that an image parser finds, with the pooled features that its heads read."""

    def __init__(self, name: str, device: str = "cpu") -> None:
        self.name, self.device = name, device

    @cached_property
    def parser(self) -> "ImageParser":
        return load_parser(self.name, self.device)

    def regions(self, image: ImageSource) -> Regions:
        picture = read_image(image)
        scene, features = self.parser.describe([picture])[0]
        boxes = np.reshape([item.box or () for item in scene.objects], (-1, 4)) / (picture.size * 2)
        order = np.argsort([-(item.confidence or 0) for item in scene.objects], kind="stable")
        return Regions(features[order].astype(np.float32), boxes[order].astype(np.float32))


def open_detector(name: str, device: str = "cpu") -> Detector:
    """An image parser of ours, by folder or shipped name, or else a detector of the hub's."""
    # The hub's folders have a config.json too, but call their weights otherwise.
    if any((folder / WEIGHTS).is_file() for folder in (Path(name), SHIPPED / name)):
        return ParserDetector(name, device)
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
