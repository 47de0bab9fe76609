"""A collection of scenes in which a question's scene can be looked up."""

import warnings
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from itertools import count
from typing import overload

from executor.scene import Scene
from mgn.datasets.records import Question
from mgn.io.image_names import best_placed, image_key, index_of, plain_id
from programs.errors import InputError


class Scenes(Mapping[int, Scene]):
    """A mapping from image indices to scenes.

    A scene without an index is stored under its position, or under a new number if another scene has that
    as its index. Questions are never matched by these numbers.
    """

    def __init__(self, scenes: Iterable[Scene], source: str = "the scenes") -> None:
        self.source = source
        self._by_index: dict[int, Scene] = {}
        self._by_name: dict[str, list[Scene]] = {}
        self._by_id: dict[str, list[Scene]] = {}
        scenes = list(scenes)
        taken = {scene.image_index for scene in scenes if scene.image_index is not None}
        unused = count(max([len(scenes) - 1, *taken]) + 1)
        for position, scene in enumerate(scenes):
            if scene.image_index is not None:
                self._add(scene.image_index, scene)
            else:
                self._add(next(unused) if position in taken else position, scene)

    @overload
    def __getitem__(self, image_index: int | str) -> Scene: ...
    @overload
    def __getitem__(self, image_index: slice) -> "Scenes": ...
    def __getitem__(self, image_index: int | str | slice) -> "Scene | Scenes":
        """Look up a scene by image index or name, as in ``scenes["2408079"]``, or slice in file order."""
        if isinstance(image_index, slice):
            part = Scenes((), self.source)
            for index, scene in list(self.items())[image_index]:
                part._add(index, scene)
            return part
        if isinstance(image_index, str) and len(named := self._named(image_index)) == 1:
            return named[0]
        return self._by_index[image_index]  # type: ignore[index]

    def _add(self, index: int, scene: Scene) -> None:
        if index not in self._by_index:
            self._by_index[index] = scene
            if scene.name:
                self._by_name.setdefault(image_key(scene.name), []).append(scene)
            if scene.id:
                self._by_id.setdefault(scene.id.lower(), []).append(scene)
        elif self._by_index[index] != scene:
            raise InputError(
                f"{self.source}: two scenes have the image index {index}; put each split in its own file"
            )

    def _named(self, name: str) -> list[Scene]:
        alike = self._by_name.get(image_key(name), [])
        exact = [scene for scene in alike if scene.name == name]
        return exact or [alike[i] for i in best_placed(name, [str(scene.name) for scene in alike])]

    def _with_id(self, scene_id: str) -> list[Scene]:
        return self._by_id.get(plain_id(scene_id).lower(), [])

    def __iter__(self) -> Iterator[int]:
        return iter(self._by_index)

    def __len__(self) -> int:
        return len(self._by_index)

    def choose(self, key: int | str | None) -> Scene:
        """Find the scene that a user asks for, or the only scene if ``key`` is None.

        A number is tried as an index and then as a name, and text is tried in the opposite order.
        """
        if not self:
            raise InputError(f"{self.source}: holds no scenes")
        if key is None:
            if len(self) == 1:
                return next(iter(self.values()))
            raise InputError(
                f"{self.source}: holds {len(self)} scenes; choose one with image_index, {self._choices()}"
            )
        named = self._named(str(key)) or self._with_id(str(key))
        if key in self._by_index:
            scene = self[key]
            if scene.image_index is None and named and scene is not named[0]:
                other = next(index for index, one in self.items() if one is named[0])
                warnings.warn(
                    f"{self.source}: took the scene at position {key}, counting from 0; "
                    f"for the scene named '{key}', give {other}",
                    stacklevel=2,
                )
            return scene
        if len(named) > 1:
            raise InputError(f"{self.source}: has {len(named)} scenes named {key!r}; choose one by its index")
        if named:
            return named[0]
        if isinstance(key, str):
            with suppress(ValueError, KeyError):
                return self._by_index[int(key)]  # such as "007"
        wanted = f"named {key[:60]!r}" if isinstance(key, str) else f"with the image index {key}"
        raise InputError(f"{self.source}: has no scene {wanted}; choose one {self._choices()}")

    def _choices(self) -> str:
        name = next(filter(None, (scene.name for scene in self.values())), None)
        by_name = f", or by a name such as {name[:60]!r}" if name else ""
        return f"from {min(self)} to {max(self)}{by_name}"

    def for_question(self, question: Question) -> Scene:
        """Find a question's scene by name or, if either has no name, by split and index."""
        name, index, named = self._look_up(question)
        if len(named) > 1:
            raise InputError(f"{self.source}: has {len(named)} scenes that fit {question.label}")
        if named:
            return named[0]
        if not name and index is None and len(self) == 1:
            return next(iter(self.values()))
        scene = None if index is None else self._by_index.get(index)
        is_indexed = scene is not None and scene.image_index == index
        if not name and not is_indexed and len(named := self._named(str(index))) == 1:
            return named[0]  # an index can be a name if the file's ids are not all numbers
        sample = scene or next(iter(self.values()), None)
        if sample and sample.split and question.split and sample.split.lower() != question.split.lower():
            raise InputError(
                f"{self.source}: holds scenes of the split {sample.split!r}, "
                f"but {question.label} is of the split {question.split!r}"
            )
        if scene is None or scene.image_index is None or (name and scene.image_filename):
            raise InputError(f"{self.source}: has no scene for {question.label}{question.naming_advice}")
        return scene

    def _look_up(self, question: Question) -> tuple[str | None, int | None, list[Scene]]:
        """Return the image name and the index that a question gives, and the scenes that it names."""
        name, index, fields = question.image_filename, question.image_index, dict(question.other_fields)
        if not name:
            with_id = self._with_id(fields.get("image_id", ""))
            return None, index, [scene for scene in with_id if not scene.image_filename]
        if name != plain_id(fields.get("scene_id", "")):
            return name, index, self._named(name)
        if self._by_id:
            return name, None, self._with_id(name) or self._named(name)
        # The scenes have no ids, so the question's can only mean an image, an index or the only scene.
        return None, index_of(name) if len(self) > 1 else None, self._named(name)
