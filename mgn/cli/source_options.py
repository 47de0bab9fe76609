"""The options that say how to read a SOURCE, which is a scene file or an image."""

import functools
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from mgn.cli import options, question_options

if TYPE_CHECKING:
    from executor.scene import Scene
    from mgn.datasets.worlds import Worlds


@dataclass(frozen=True)
class Sources:
    """The options for reading a scene file or an image."""

    image_index: int | None
    parser: str | None
    device: str

    def load(self, source: str | Path, world: "Worlds", index: int | None = None) -> "Scene":
        """Load the scene of ``source``. ``index`` overrides ``--image-index``."""
        from mgn.perception.sources import load_scene

        index = self.image_index if index is None else index
        return load_scene(source, index, world, self.parser, self.device)


def sources(command: Callable[..., None]) -> Callable[..., None]:
    """Add the options, and pass them to the command as one argument, ``sources``."""

    @options.image_index
    @question_options.parser
    @options.device
    @functools.wraps(command)
    def with_sources(image_index: int | None, parser: str | None, device: str, **given: Any) -> None:
        command(sources=Sources(image_index, parser, device), **given)

    return with_sources
