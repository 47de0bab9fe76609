"""Find the image file of a question or a scene in a folder."""

from collections import defaultdict
from pathlib import Path

from executor.scene import Scene
from mgn.datasets.records import Question
from mgn.io.folders import files_below
from mgn.io.image_names import IMAGE_NAME, best_placed, folders_of, image_key, split_and_index
from mgn.io.output import PathLike
from programs.errors import InputError

_SPLITS = {"train", "val", "valid", "validation", "dev", "test"}


class ImageFolder:
    """The images in a folder and its subfolders, indexed by name and by the number in a CLEVR-style name."""

    def __init__(self, folder: PathLike) -> None:
        self.folder = Path(folder)
        if not self.folder.is_dir():
            raise InputError(f"{folder}: is not a folder")
        self._found: dict[str | int | None, list[Path]] = defaultdict(list)
        for path in files_below(self.folder):
            if IMAGE_NAME.fullmatch(path.name):
                for key in (image_key(path.name), split_and_index(path.name)[1]):
                    self._found[key].append(path)

    def find(self, about: Question | Scene) -> Path | None:
        if about.image_filename:
            paths = self._named(about.image_filename)
        elif about.image_index is not None:
            paths = self._found.get(about.image_index, [])
            paths = [path for path in paths if about.split in (None, split_and_index(path.name)[0])]
        else:
            return None
        return _only(paths) if paths else None

    def _named(self, name: str) -> list[Path]:
        paths, exact = self._found.get(image_key(name), []), self.folder / name.replace("\\", "/")
        if exact in paths or (exact.parent != self.folder and exact.is_file()):
            return [exact]
        # Ignore this folder's own name, as it may be a renamed copy, unless the folder in ``name`` exists
        # nearby or the two are both names of splits.
        root, named = self.folder.resolve(), "".join(folders_of(name)[:1])
        own = "".join(folders_of(f"{root.parent.name}/{root.name}/")[:1])
        beside = any((parent / named).is_dir() for parent in root.parents[:2])
        is_other = named and (beside or {named, own} <= _SPLITS)
        places = [str(Path(own if is_other else "", path.relative_to(self.folder))) for path in paths]
        return [paths[index] for index in best_placed(name, places)]

    def paths(self) -> list[Path]:
        """Return the paths of all images. Their names must be unique."""
        if not self._found:
            raise InputError(f"{self.folder}: holds no images")
        return sorted(_only(paths) for key, paths in self._found.items() if isinstance(key, str))

    def for_question(self, question: Question) -> Path:
        if path := self.find(question):
            return path
        raise InputError(f"{self.folder}: has no image for {question.label}{question.naming_advice}")


def _only(paths: list[Path]) -> Path:
    if len(paths) > 1:
        raise InputError(f"both {paths[0]} and {paths[1]} could be meant; name a folder that has one of them")
    return paths[0]
