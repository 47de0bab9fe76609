"""The options that say how to read a SOURCE, which is a scene file or an image."""

import functools
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from mgn.cli import options, question_options
from programs.errors import InputError

if TYPE_CHECKING:
    from executor.scene import Scene
    from mgn.datasets.worlds import Worlds


@dataclass(frozen=True)
class Sources:
    """The options for reading a scene file or an image."""

    image_index: int | str | None
    parser: str | None
    device: str

    def load(self, source: str | Path, world: "Worlds", index: int | str | None = None) -> "Scene":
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
    def with_sources(image_index: int | str | None, parser: str | None, device: str, **given: Any) -> None:
        try:
            command(sources=Sources(image_index, parser, device), **given)
        except InputError as error:  # Python's advice names the argument, and ours must name the option.
            error.args = (str(error).replace("choose one with image_index", "choose one with --image-index"),)
            raise

    return with_sources
