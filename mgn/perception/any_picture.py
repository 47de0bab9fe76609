"""The scene parser for models that answer questions about both CLEVR renders and photographs."""

from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING

from PIL import Image

from executor.scene import Scene
from mgn.io.images import ImageSource, read_image
from mgn.perception.image_parser import SceneParser
from parsers.image.plausibility import has_ground, is_render

if TYPE_CHECKING:
    from mgn.perception.photographs.parser import PhotoParser


class AnyPictureParser(SceneParser):
    """A parser that reads CLEVR renders with the CLEVR parser and all other pictures as photographs."""

    kind = "any picture"

    @cached_property
    def photographs(self) -> "PhotoParser":
        from mgn.perception.photographs.parser import PhotoParser

        self.remembered = PhotoParser.remembered
        return PhotoParser(device=self.device)

    def renders(self, pictures: Sequence[Image.Image]) -> list[Scene | None]:
        """Return a scene for each picture that is a CLEVR render, and None for the others."""
        candidates = [index for index, picture in enumerate(pictures) if has_ground(picture)]
        scenes = self.parse([pictures[index] for index in candidates]) if candidates else []
        found = dict(zip(candidates, scenes, strict=True))
        return [
            found[index] if index in found and is_render(picture, found[index]) else None
            for index, picture in enumerate(pictures)
        ]

    def _scenes_of(self, pictures: Sequence[Image.Image], sources: Sequence[ImageSource]) -> list[Scene]:
        return [
            self._photograph(source) if scene is None else scene
            for scene, source in zip(self.renders(pictures), sources, strict=True)
        ]

    def _photograph(self, source: ImageSource) -> Scene:
        """Parse a photograph. The image is read again, as the parsers fill transparency differently."""
        return self.photographs.parse([read_image(source, self.photographs.clear)])[0]
