"""A world's functions and scenes as the arrays that the compiled loops read."""

from collections.abc import Iterable, Mapping, Sequence, Set
from functools import lru_cache
from itertools import chain, compress
from typing import NamedTuple

import numpy as np

from executor.engine import kernels
from executor.engine.instructions import FILTER, GREATER_THAN, LESS_THAN, LOOK_UP, NO_KERNEL
from executor.scene import Scene
from programs.catalogue import SPECIAL_TOKENS, Catalogue, Function

MASK_BITS = 63  # the sign bit stays free


class SceneMasks(NamedTuple):
    """Scenes as bit masks; see `kernels.evaluate`. Ignore the rows for which ``fit`` [scenes] is false."""

    by_scene: np.ndarray
    by_object: np.ndarray
    first_object: np.ndarray
    fit: np.ndarray


@lru_cache(maxsize=8)
def token_table_of(catalogue: Catalogue) -> "TokenTable":
    return TokenTable(catalogue)


class TokenTable:
    """For each token id of a world: its types, its instruction, and the column that it reads."""

    def __init__(self, catalogue: Catalogue) -> None:
        self.values = {  # each value's attribute, in the order of the answer codes
            value: attribute for attribute, values in catalogue.attributes.items() for value in values
        }
        self.relations = set(catalogue.values("relate"))
        self._scene_columns: list[Function] = []
        self._object_columns: list[Function] = []

        count, most_inputs = len(catalogue.tokens), max(len(f.inputs) for f in catalogue.functions)
        types = {kind: index for index, kind in enumerate(catalogue.types)}
        self.signatures = np.full((count, 1 + most_inputs), -1)
        self.instructions = np.full(count, NO_KERNEL, np.uint32)
        self.columns = np.zeros(count, np.uint32)
        self.gives_answer = np.zeros(count, bool)
        for index, function in enumerate(catalogue.functions, len(SPECIAL_TOKENS)):
            kinds = [types.setdefault(kind, len(types)) for kind in (function.output, *function.inputs)]
            self.signatures[index, : len(kinds)] = kinds
            self.gives_answer[index] = function.output in catalogue.answer_types
            if function.kernel is not None:
                self.instructions[index] = function.kernel.instruction
            if self.instructions[index] == FILTER:
                self._scene_columns.append(function)
                self.columns[index] = len(self._scene_columns)  # column 0 keeps everything
            elif self.instructions[index] == LOOK_UP:
                self.columns[index] = len(self._object_columns)
                self._object_columns.append(function)

        self.compiled_ids = {f.token: catalogue.ids[f.token] for f in catalogue.functions if f.kernel}
        self.mirrored = self.instructions.copy()  # for programs whose inputs come in reverse
        self.mirrored[self.instructions == LESS_THAN] = GREATER_THAN
        self.mirrored[self.instructions == GREATER_THAN] = LESS_THAN

    def masks(self, scenes: Sequence[Scene]) -> SceneMasks:
        packed = PackedScenes(scenes, self.values, self.relations)
        by_scene = np.empty((len(scenes), len(self._scene_columns) + 2), np.int64)
        by_scene[:, 0], by_scene[:, -1] = -1, ~(-1 << packed.sizes)
        for column, function in enumerate(self._scene_columns, 1):
            by_scene[:, column] = function.kernel.column(packed, function)
        by_object = np.empty((len(packed.owners), len(self._object_columns)), np.int64)
        for column, function in enumerate(self._object_columns):
            by_object[:, column] = function.kernel.column(packed, function)
        return SceneMasks(by_scene, by_object, packed.first_object, packed.fit)


class PackedScenes:
    """The objects of many scenes, concatenated, from which kernels compute their columns.

    A scene fits if it is small enough, has no edges, and holds the world's relations and attribute values.

    Args:
        values: the attribute of each value.
    """

    def __init__(self, scenes: Sequence[Scene], values: Mapping[str, str], relations: Set[str]) -> None:
        fits = [
            len(scene.objects) <= MASK_BITS
            and relations <= scene.relationships.keys()
            and not scene.edges
            and scene.setting is None
            for scene in scenes
        ]
        self.scenes = list(compress(scenes, fits))
        self.fit = np.array(fits, bool)  # [scenes]
        self.sizes = np.zeros(len(scenes), np.int64)
        self.sizes[self.fit] = [len(scene.objects) for scene in self.scenes]
        self.first_object = np.cumsum(self.sizes) - self.sizes
        self.owners = np.repeat(np.arange(len(scenes)), self.sizes)  # [objects]: its scene
        self.bits = 1 << (np.arange(len(self.owners)) - self.first_object[self.owners])  # [objects]

        # Labels beside a full set of attributes change nothing that a listed function gives.
        objects = [item.attributes for scene in self.scenes for item in scene.objects]
        self._numbers = {value: number for number, value in enumerate(values, 1)}
        self._held = {}  # attribute → [objects], the number of its value
        self._holders = np.zeros((len(scenes), 1 + len(values)), np.int64)
        for attribute in dict.fromkeys(values.values()):
            known: dict[str | None, int] = {v: n for v, n in self._numbers.items() if values[v] == attribute}
            held = self._held[attribute] = np.array(
                [known.get(item.get(attribute), 0) for item in objects], int
            )
            self.fit[self.owners[held == 0]] = False
            np.bitwise_or.at(self._holders, (self.owners, held), self.bits)

    def having(self, values: Iterable[str]) -> np.ndarray:
        """Return a bit mask per scene of the objects that have one of ``values``."""
        numbers = [self._numbers[value] for value in values if value in self._numbers]
        return np.bitwise_or.reduce(self._holders[:, numbers], axis=1)

    def alike(self, attribute: str) -> np.ndarray:
        """Return a bit mask per object of the other objects with the same value of ``attribute``."""
        return self._holders[self.owners, self._held[attribute]] & ~self.bits

    def answer_codes(self, attribute: str) -> np.ndarray:
        """Return the answer code of each object's value of ``attribute``."""
        return kernels.YES + self._held[attribute]

    def related(self, relation: str) -> np.ndarray:
        """Return a bit mask per object of the objects that are ``relation`` of it."""
        lists = [others for scene in self.scenes for others in scene.relationships[relation]]
        references = np.repeat(np.arange(len(lists)), np.fromiter(map(len, lists), np.int64))
        subjects = np.fromiter(chain.from_iterable(lists), np.int64, len(references))
        masks = np.zeros(len(lists), np.int64)
        np.bitwise_or.at(masks, references, 1 << subjects)
        return masks
