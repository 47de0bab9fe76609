"""The scene parser for photographs."""

from collections.abc import Sequence
from functools import cached_property

import torch
from PIL import Image

from executor.scene import Scene
from mgn.io.model_folder import SHIPPED, find_model, read_model
from mgn.io.output import PathLike
from mgn.nn.default_device import for_large_model
from mgn.perception.image_parser import PHOTO_PARSER, SceneParser
from mgn.perception.photographs.closer_look import AnswerWords, ExaminerReplies
from mgn.perception.photographs.detector import OpenDetector
from mgn.perception.photographs.examiner import Examiner
from mgn.perception.photographs.network import PhotoConfig, PhotoNetwork
from mgn.perception.photographs.recogniser import Recogniser
from mgn.perception.photographs.scenes import PhotoScene, plain_scene
from mgn.perception.photographs.sighting import DetectedObjects
from mgn.perception.photographs.vocabulary import Vocabulary


class PhotoParser(SceneParser):
    """Parses photographs into open-vocabulary scenes. Models are downloaded and loaded on first use.

    Args:
        parser: a folder written by `train_photo_parser`; by default the shipped parser.
        device: the device for the pretrained models; by default a GPU if there is one.
        copies: a folder with a local copy of each pretrained model, to use instead of the hub.
    """

    clear = "white"
    kind, batch, remembered = PHOTO_PARSER, 1, 256  # a scene holds over a megabyte

    def __init__(
        self, parser: PathLike | None = None, device: str = "auto", copies: PathLike | None = None
    ) -> None:
        super().__init__(parser or SHIPPED / PHOTO_PARSER, for_large_model(device))
        self.detector, self.examiner = OpenDetector(self.device, copies), Examiner(self.device, copies)
        self._recogniser = Recogniser(self.device, copies)
        self._last: tuple[Image.Image, PhotoScene] | None = None

    @cached_property
    def network(self) -> PhotoNetwork:
        with torch.inference_mode(False):
            return read_model(find_model(self.name), PHOTO_PARSER, PhotoConfig, PhotoNetwork).eval()

    @cached_property
    def _vocabulary(self) -> Vocabulary:
        return Vocabulary(self.network, self.detector)

    @cached_property
    def _answer_words(self) -> AnswerWords:
        return AnswerWords(self.examiner, self._vocabulary)

    @property
    def stamp(self) -> str:
        return f"{super().stamp} {self.detector.stamp} {self.examiner.stamp}"

    def parse(self, pictures: Sequence[Image.Image]) -> list[Scene]:
        return list(map(self.scene_of, pictures))

    def scene_of(self, picture: Image.Image) -> PhotoScene:
        if self._last is None or self._last[0] != picture:
            network, detections = self.network, self.detector.detect(picture)
            older = (
                self._recogniser.recognise(picture, network) if network.config.settings.recogniser else None
            )
            closer = ExaminerReplies(picture, self._answer_words)
            sighting = DetectedObjects(detections, picture.size, network, self._vocabulary, closer, older)
            self._last = picture, plain_scene(sighting)
        return self._last[1]
