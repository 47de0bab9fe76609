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
    as its index. Questions are matched by these numbers only if ``by_position`` is set.
    """

    def __init__(
        self, scenes: Iterable[Scene], source: str = "the scenes", by_position: bool = False
    ) -> None:
        self.source = source
        self._by_position = by_position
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
                self._add(next(unused) if position in taken and not by_position else position, scene)

    @overload
    def __getitem__(self, image_index: int | str) -> Scene: ...
    @overload
    def __getitem__(self, image_index: slice) -> "Scenes": ...
    def __getitem__(self, image_index: int | str | slice) -> "Scene | Scenes":
        """Look up a scene by image index or name, as in ``scenes["2408079"]``, or slice in file order."""
        if isinstance(image_index, slice):
            part = Scenes((), self.source, self._by_position)
            for index, scene in list(self.items())[image_index]:
                part._add(index, scene)
            return part
        if isinstance(image_index, str) and len(named := self._called(image_index)) == 1:
            return named[0]
        return self._by_index[image_index]  # type: ignore[index]

    def _add(self, index: int, scene: Scene) -> None:
        if index not in self._by_index:
            self._by_index[index] = scene
            if scene.image_filename:
                self._by_name.setdefault(image_key(scene.image_filename), []).append(scene)
            if scene.id:
                self._by_id.setdefault(scene.id.lower(), []).append(scene)
        elif self._by_index[index] != scene:
            raise InputError(
                f"{self.source}: two scenes have the image index {index}; put each split in its own file"
            )

    def _with_image(self, name: str) -> list[Scene]:
        alike = self._by_name.get(image_key(name), [])
        exact = [scene for scene in alike if scene.image_filename == name]
        return exact or [alike[i] for i in best_placed(name, [str(scene.image_filename) for scene in alike])]

    def _with_id(self, scene_id: str) -> list[Scene]:
        alike = self._by_id.get(plain_id(scene_id).lower(), [])
        return [scene for scene in alike if scene.id == scene_id] or alike

    def _called(self, name: str) -> list[Scene]:
        return self._with_image(name) or self._with_id(name)

    def _known_only_as(self, name: str) -> list[Scene]:
        """Find the scenes that have this id, and neither an image name nor an index."""
        with_id = self._with_id(name) or self._with_id(image_key(name))
        return [scene for scene in with_id if not scene.image_filename and scene.image_index is None]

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
        named = self._called(str(key))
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
        """Find the scene that a question is about. Raises `InputError` unless exactly one fits."""
        name = question.image_filename
        if name and not question.scene_id and (found := self._with_image(name)):
            return self._only(found, question)
        found = self._by_scene_id(question.scene_id) if question.scene_id else self._by_number(question)
        sample = next(iter(found or self.values()), None)
        if sample and sample.split and question.split and sample.split.lower() != question.split.lower():
            raise InputError(
                f"{self.source}: holds scenes of the split {sample.split!r}, "
                f"but {question.label} is of the split {question.split!r}"
            )
        return self._only(found, question)

    def _only(self, found: list[Scene], question: Question) -> Scene:
        if not found:
            raise InputError(f"{self.source}: has no scene for {question.label}{question.naming_advice}")
        if len(found) > 1:
            raise InputError(f"{self.source}: has {len(found)} scenes that fit {question.label}")
        return found[0]

    def _by_scene_id(self, scene_id: str) -> list[Scene]:
        """Among scenes without ids, it may also mean an image, an index, or a single anonymous scene."""
        if found := self._with_id(scene_id) or [one for one in self._with_image(scene_id) if not one.id]:
            return found
        if self._by_id:
            return []
        if len(self) == 1 and not (only := self.choose(None)).name and only.image_index is None:
            return [only]
        return self._with_index(index_of(scene_id))

    def _by_number(self, question: Question) -> list[Scene]:
        """Find a scene for a question that names none of the scenes' images."""
        name, index = question.image_filename, question.image_index
        if not name and index is None:
            return list(self.values()) if len(self) == 1 else []
        indexed = [scene for scene in self._with_index(index) if not (name and scene.image_filename)]
        if indexed and indexed[0].image_index is not None:
            return indexed
        given = name or dict(question.other_fields).get("image_id", "")
        if found := self._known_only_as(given) or indexed:
            return found
        # An index can be a name if the file's ids are not all numbers.
        return [] if name else self._with_image(str(index)) or self._known_only_as(str(index))

    def _with_index(self, index: int | None) -> list[Scene]:
        scene = None if index is None else self._by_index.get(index)
        return [scene] if scene and (scene.image_index is not None or self._by_position) else []
