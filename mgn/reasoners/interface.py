"""The protocol that every question-answering model follows, and the predictions that it returns."""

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
    """A phrase of the question, and the objects that it refers to."""

    text: str
    span: tuple[int, int]  # character offsets
    objects: tuple[int, ...]


@dataclass(frozen=True, slots=True)
class Prediction:
    """A model's result for one question: an ``answer``, or an ``error`` that says why there is none.

    ``warning`` says why an answer should not be trusted, whatever its ``confidence``.
    """

    answer: str | None
    program: Program | None = None
    error: str | None = None
    confidence: float | None = None
    unknown_words: tuple[str, ...] = ()
    references: tuple[Reference, ...] = ()
    warning: str | None = None
    corrections: tuple[tuple[str, str], ...] = ()  # each corrected typo, as typed and as read
    execution: Execution | None = field(default=None, compare=False, repr=False)  # the program as it ran


def with_doubt(prediction: Prediction, example: Example) -> Prediction:
    """Replace the prediction's warning if the image is outside the parser's domain, which matters more."""
    warning = not_clevr(example.scene)
    return replace(prediction, warning=warning) if warning else prediction


class Reasoner(Protocol):
    """A model that turns examples into predictions. An unanswerable question does not stop the others.

    A reasoner receives an image as a scene or, if it has a ``detector``, as the detected regions.
    """

    world: World

    def predict(self, examples: Sequence[Example]) -> list[Prediction]: ...

    def save(self, folder: PathLike) -> None: ...

    @classmethod
    def load(cls, folder: PathLike, device: str = "cpu") -> Self: ...


def worlds_of(reasoner: Reasoner) -> tuple[World, ...]:
    """Return the worlds in which the reasoner answers. A custom reasoner needs only a ``world``."""
    return tuple(getattr(reasoner, "worlds", None) or [reasoner.world])


def check_reasoner(reasoner: object) -> None:
    if isinstance(reasoner, str | Path):
        raise InputError(f"give a model, not its name: mgn.load({str(reasoner)!r})")
