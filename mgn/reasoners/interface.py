"""What every model that answers questions takes and gives."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Protocol, Self

from executor.scene import Scene
from mgn.formats.output import PathLike
from programs.errors import InputError
from programs.program import Program
from programs.world import World

if TYPE_CHECKING:
    from mgn.formats.images import ImageSource
    from mgn.formats.regions import Regions


@dataclass(frozen=True, slots=True)
class Example:
    """A question, with what it is about: a scene, an image file, or region features."""

    question: str
    scene: Scene | None = None
    image: Path | None = None
    regions: "Regions | None" = None


@dataclass(frozen=True, slots=True)
class Reference:
    """Words of the question, and the objects that they turned out to mean."""

    text: str
    span: tuple[int, int]  # character offsets
    objects: tuple[int, ...]


@dataclass(frozen=True, slots=True)
class Prediction:
    """An answer, or else the ``error`` that says why there is none.

    ``warning`` says why an answer should not be trusted, whatever its ``confidence``.
    """

    answer: str | None
    program: Program | None = None
    error: str | None = None
    confidence: float | None = None
    unknown_words: tuple[str, ...] = ()
    references: tuple[Reference, ...] = ()
    warning: str | None = None
    corrections: tuple[tuple[str, str], ...] = ()  # each mended typo, as typed and as read


class Detector(Protocol):
    """Finds the regions of a picture."""

    name: str

    def regions(self, image: "ImageSource") -> "Regions": ...


class Reasoner(Protocol):
    """Examples in, predictions out. A question that cannot be answered does not stop the others.

    Images are parsed into scenes for a reasoner, unless it has a ``detector`` to look at them itself.
    """

    world: World

    def predict(self, examples: Sequence[Example]) -> list[Prediction]: ...

    def save(self, folder: PathLike) -> None: ...

    @classmethod
    def load(cls, folder: PathLike, device: str = "cpu") -> Self: ...


def check_reasoner(reasoner: object) -> None:
    if isinstance(reasoner, str | Path):
        raise InputError(f"give a model, not its name: mgn.load({str(reasoner)!r})")
