"""The scene parser for photographs."""

from collections.abc import Sequence
from functools import cached_property

import torch
from PIL import Image

from executor.scene import Scene
from mgn.io.model_folder import SHIPPED, find_model, read_model
from mgn.io.output import PathLike
from mgn.nn.default_device import for_large_model
from mgn.perception.photographs.detector import OpenDetector
from mgn.perception.photographs.network import PhotoConfig, PhotoNetwork
from mgn.perception.photographs.scenes import plain_scene
from mgn.perception.photographs.sighting import Sighting
from mgn.perception.photographs.vocabulary import Vocabulary
from mgn.perception.scene_parser import PHOTO_PARSER, SceneParser


class PhotoParser(SceneParser):
    """Sees open scenes in photographs. Nothing is loaded or fetched before the first.

    Args:
        parser: a folder from `train_photo_parser`; by default the shipped one.
        device: for the detector; by default a GPU if there is one.
        detector: a folder with a copy of the detector, to use in place of the hub's.
    """

    kind, batch, remembered = PHOTO_PARSER, 1, 512  # a scene holds half a megabyte of scores

    def __init__(
        self, parser: PathLike | None = None, device: str = "auto", detector: PathLike | None = None
    ) -> None:
        super().__init__(parser or SHIPPED / PHOTO_PARSER, for_large_model(device))
        self._copy = detector

    @cached_property
    def network(self) -> PhotoNetwork:
        with torch.inference_mode(False):
            return read_model(find_model(self.name), PHOTO_PARSER, PhotoConfig, PhotoNetwork).eval()

    @cached_property
    def detector(self) -> OpenDetector:
        return OpenDetector(str(self._copy or self.network.config.settings.detector), self.device)

    @cached_property
    def _vocabulary(self) -> Vocabulary:
        return Vocabulary(self.network, self.detector)

    @property
    def stamp(self) -> str:
        return f"{super().stamp} {self.detector.stamp}"

    def parse(self, pictures: Sequence[Image.Image]) -> list[Scene]:
        sightings = (Sighting(self.detector.detect(one), self.network, self._vocabulary) for one in pictures)
        return [plain_scene(sighting, one.size) for sighting, one in zip(sightings, pictures, strict=True)]
