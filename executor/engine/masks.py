"""A world's functions and scenes as the arrays that the compiled loops read."""

from collections.abc import Sequence
from functools import lru_cache
from itertools import chain
from typing import NamedTuple

import numpy as np

from executor.engine import kernels
from executor.scene import Scene
from programs.catalogue import SPECIAL_TOKENS, Catalogue

MASK_BITS = 63  # the sign bit stays free

_OPERATIONS = {
    "filter": kernels.FILTER,
    "scene": kernels.SCENE,
    "unique": kernels.UNIQUE,
    "relate": kernels.LOOK_UP,
    "same": kernels.LOOK_UP,
    "query": kernels.LOOK_UP,
    "count": kernels.COUNT,
    "exist": kernels.EXIST,
    "union": kernels.UNION,
    "intersect": kernels.INTERSECT,
    "equal": kernels.EQUAL,
    "less_than": kernels.LESS_THAN,
    "greater_than": kernels.GREATER_THAN,
}
_MIRRORS = {"less_than": "greater_than", "greater_than": "less_than"}


class SceneMasks(NamedTuple):
    """See `kernels.evaluate`. The rows of scenes that do not ``fit`` [scenes] mean nothing."""

    by_scene: np.ndarray
    by_object: np.ndarray
    first_object: np.ndarray
    fit: np.ndarray


@lru_cache(maxsize=8)
def layout_of(catalogue: Catalogue) -> "Layout":
    return Layout(catalogue)


class Layout:
    """For each token id of a world: its types, its operation, and the column that it reads."""

    def __init__(self, catalogue: Catalogue) -> None:
        self.attributes = {
            f.attribute: catalogue.values(f.name) for f in catalogue.functions if f.operation == "filter"
        }
        self.relations = set(catalogue.values("relate"))
        self.values = [value for values in self.attributes.values() for value in values]
        self._scene_columns = {value: column for column, value in enumerate(self.values, 1)}
        look_ups = [f.token for f in catalogue.functions if _OPERATIONS[f.operation] == kernels.LOOK_UP]
        self._object_columns = {token: column for column, token in enumerate(look_ups)}

        count = len(catalogue.tokens)
        self.signatures = np.full((count, 3), -1)
        self.operations, self.columns, self.mirrored = np.zeros((3, count), np.uint32)
        self.gives_answer = np.zeros(count, bool)
        for index, function in enumerate(catalogue.functions, len(SPECIAL_TOKENS)):
            kinds = [catalogue.types.index(kind) for kind in (function.output, *function.inputs)]
            self.signatures[index, : len(kinds)] = kinds
            self.operations[index] = _OPERATIONS[function.operation]
            if function.operation == "filter":
                self.columns[index] = self._scene_columns[function.value]
            else:
                self.columns[index] = self._object_columns.get(function.token, 0)
            self.mirrored[index] = catalogue.ids[_MIRRORS.get(function.token, function.token)]
            self.gives_answer[index] = function.output in catalogue.answer_types

    def masks(self, scenes: Sequence[Scene]) -> SceneMasks:
        """A scene fits if it is small enough, and holds the world's relations and attribute values."""
        relations = self.relations
        fit = np.array(
            [len(s.objects) <= MASK_BITS and relations <= s.relationships.keys() for s in scenes], bool
        )
        kept = [scene for scene, fits in zip(scenes, fit.tolist(), strict=True) if fits]
        sizes = np.zeros(len(scenes), np.int64)
        sizes[fit] = [len(scene.objects) for scene in kept]
        first_object = np.cumsum(sizes) - sizes
        objects = [item.attributes for scene in kept for item in scene.objects]
        owners = np.repeat(np.arange(len(scenes)), sizes)  # [objects]
        bits = 1 << (np.arange(len(objects)) - first_object[owners])

        by_scene = np.zeros((len(scenes), len(self.values) + 2), np.int64)
        by_object = np.zeros((len(objects), len(self._object_columns)), np.int64)
        for attribute, values in self.attributes.items():
            known: dict[str | None, int] = {value: self._scene_columns[value] for value in values}
            held = np.array([known.get(item.get(attribute), 0) for item in objects], np.int64)
            fit[owners[held == 0]] = False
            np.bitwise_or.at(by_scene, (owners, held), bits)
            by_object[:, self._object_columns[f"same_{attribute}"]] = by_scene[owners, held] & ~bits
            by_object[:, self._object_columns[f"query_{attribute}"]] = kernels.YES + held
        by_scene[:, 0], by_scene[:, -1] = -1, ~(-1 << sizes)
        for relation in relations:
            lists = [others for scene in kept for others in scene.relationships[relation]]
            anchors = np.repeat(np.arange(len(lists)), np.fromiter(map(len, lists), np.int64))
            related = np.fromiter(chain.from_iterable(lists), np.int64, len(anchors))
            np.bitwise_or.at(by_object[:, self._object_columns[f"relate[{relation}]"]], anchors, 1 << related)
        return SceneMasks(by_scene, by_object, first_object, fit)
