"""Records the defaults that a run began with, so that it resumes with them even after an upgrade."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from mgn.datasets.worlds import WORLDS
from mgn.io.decoding import open_text
from mgn.io.output import PathLike, atomic_path
from mgn.migrations import format_1
from programs.errors import InputError
from programs.world import World

T = TypeVar("T")

CHECKPOINTS = "checkpoints"
DEFAULTS = Path(CHECKPOINTS, "defaults.json")


class Defaults:
    """The default presets and worlds of one run, as they were when it began.

    Args:
        folder: the run's folder, or None for the current defaults.
        begun: a glob pattern for the files which show that the run has progress to resume.
    """

    def __init__(self, folder: PathLike | None = None, begun: str = f"{CHECKPOINTS}/*.pt") -> None:
        self._path = None if folder is None else Path(folder, DEFAULTS)
        self._recorded: dict[str, Any] = {}
        self._used: dict[str, Any] = {}
        if self._path and any(self._path.parents[1].glob(begun)):
            with open_text(self._path if self._path.exists() else format_1.RUN_DEFAULTS) as text:
                self._recorded = msgspec.json.decode(text.read(), type=dict[str, Any])

    def predates(self, name: str) -> bool:
        """Return whether the run began in a version that did not record ``name``."""
        return bool(self._recorded) and name not in self._recorded

    def keep(self, name: str, today: T) -> T:
        """Return the value recorded as ``name``, or else ``today``, which `save` then records."""
        try:
            value = msgspec.convert(self._recorded[name], type(today)) if name in self._recorded else today
        except msgspec.ValidationError as error:
            raise InputError(f"{self._path}: is damaged ({error}); train into another folder") from None
        self._used[name] = value
        return value

    def presets(self, family: str, presets: Mapping[str, T]) -> dict[str, T]:
        return {name: self.keep(f"{family} preset {name}", preset) for name, preset in presets.items()}

    def world(self, world: World) -> World:
        """Return a built-in world as it was when the run began, and any other world unchanged."""
        for name, ours in WORLDS.items():
            if replace(world, functions=()) == ours:
                return replace(self.keep(f"world {name}", ours), functions=world.functions)
        return world

    def encoded(self) -> bytes:
        """Encode the defaults that `keep` has returned as JSON."""
        return msgspec.json.encode(self._used)

    def save(self) -> None:
        if self._path:
            with atomic_path(self._path) as draft:
                draft.write_bytes(msgspec.json.encode(self._recorded | self._used))
