"""Finding a question's or a scene's image in a folder."""

import os
from collections import defaultdict
from pathlib import Path

from executor.scene import Scene
from mgn.datasets.records import Question
from mgn.io.image_names import IMAGE_NAME, image_key, split_and_index
from mgn.io.output import PathLike
from programs.errors import InputError


class ImageFolder:
    """The images in and below a folder, by name and by the index in a name such as CLEVR's."""

    def __init__(self, folder: PathLike) -> None:
        self.folder = Path(folder)
        if not self.folder.is_dir():
            raise InputError(f"{folder}: is not a folder")
        self._found: dict[str | int | None, list[Path]] = defaultdict(list)
        for parent, _, names in os.walk(folder, followlinks=True):
            for name in filter(IMAGE_NAME.fullmatch, names):
                for key in (image_key(name), split_and_index(name)[1]):
                    self._found[key].append(Path(parent, name))

    def find(self, about: Question | Scene) -> Path | None:
        if about.image_filename:
            paths = self._found.get(image_key(about.image_filename), [])
            if len(paths) > 1 and (exact := self.folder / about.image_filename.replace("\\", "/")) in paths:
                return exact
        elif about.image_index is not None:
            paths = self._found.get(about.image_index, [])
            paths = [path for path in paths if about.split in (None, split_and_index(path.name)[0])]
        else:
            return None
        return _only(paths) if paths else None

    def paths(self) -> list[Path]:
        """All images, each of which must have a name of its own."""
        if not self._found:
            raise InputError(f"{self.folder}: holds no images")
        return sorted(_only(paths) for key, paths in self._found.items() if isinstance(key, str))

    def for_question(self, question: Question) -> Path:
        if path := self.find(question):
            return path
        raise InputError(f"{self.folder}: has no image for {question.label}")


def _only(paths: list[Path]) -> Path:
    if len(paths) > 1:
        raise InputError(f"both {paths[0]} and {paths[1]} could be meant; name a folder that has one of them")
    return paths[0]
