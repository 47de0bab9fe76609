"""What every model that answers questions takes and gives."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Protocol, Self

from executor.interpreter import Execution
from mgn.io.output import PathLike
from mgn.perception.example import Example, not_clevr
from programs.errors import InputError
from programs.program import Program
from programs.world import World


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
    execution: Execution | None = field(default=None, compare=False, repr=False)  # the program as it ran


def with_doubt(prediction: Prediction, example: Example) -> Prediction:
    """If the picture was beyond the parser, that matters more than any other warning."""
    warning = not_clevr(example.scene)
    return replace(prediction, warning=warning) if warning else prediction


class Reasoner(Protocol):
    """Examples in, predictions out. A question that cannot be answered does not stop the others.

    A picture reaches a reasoner as a scene or, if it has a ``detector``, as the regions which that finds.
    """

    world: World

    def predict(self, examples: Sequence[Example]) -> list[Prediction]: ...

    def save(self, folder: PathLike) -> None: ...

    @classmethod
    def load(cls, folder: PathLike, device: str = "cpu") -> Self: ...


def worlds_of(reasoner: Reasoner) -> tuple[World, ...]:
    """Those in which it answers. A caller's own reasoner needs no more than a ``world``."""
    return tuple(getattr(reasoner, "worlds", None) or [reasoner.world])


def check_reasoner(reasoner: object) -> None:
    if isinstance(reasoner, str | Path):
        raise InputError(f"give a model, not its name: mgn.load({str(reasoner)!r})")
