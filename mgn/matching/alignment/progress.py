"""Progress reports of a running match.

The solver announces each stage with `begin`, and each finished piece of work with `advance`. The reports go
to the callback that `reporting` installed in the same thread. In any other thread they do nothing.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from itertools import accumulate, pairwise
from typing import TypeAlias, TypeVar

ProgressCallback: TypeAlias = Callable[[float, str], object]
Result = TypeVar("Result")

_BAR = "{desc}: {percentage:3.0f}%|{bar}| {elapsed}"
_BAR_DELAY = 3  # seconds before the bar appears


@dataclass
class _State:
    callback: ProgressCallback
    fraction: float = 0.0
    span: tuple[float, float] = (0.0, 1.0)  # the fractions at which the current batch starts and ends
    stage: str = ""
    stage_end: float = 0.0
    stage_steps: float = 1.0


_state: ContextVar[_State | None] = ContextVar("match_progress", default=None)


@contextmanager
def reporting(progress: bool | ProgressCallback) -> Iterator[None]:
    """Send the reports of the enclosed work to a callback, to a progress bar (True) or nowhere (False)."""
    if progress and not callable(progress):
        with _bar() as callback, reporting(callback):
            yield
        return
    token = _state.set(_State(progress) if callable(progress) else None)
    try:
        yield
    finally:
        _state.reset(token)
    if callable(progress):
        progress(1.0, "Done")


def begin(stage: str, until: float, steps: float = 1) -> None:
    """Start a stage of about ``steps`` steps, after which the share ``until`` of the batch is done."""
    if state := _state.get():
        low, high = state.span
        state.fraction = max(state.fraction, state.stage_end, low)
        state.stage, state.stage_steps = stage, steps
        state.stage_end = max(state.fraction, low + until * (high - low))
        state.callback(state.fraction, stage)


def advance(steps: float = 1) -> None:
    """Report finished steps of the current stage.

    Most stages run until they converge, so their length is an estimate. Each step therefore covers a share
    of what is left: the expected steps fill four fifths of the stage, and further ones still show.
    """
    if state := _state.get():
        left = (state.stage_end - state.fraction) * 0.2 ** (steps / state.stage_steps)
        state.fraction = max(state.fraction, state.stage_end - left)
        state.callback(state.fraction, state.stage)


def over_batches(results: Iterable[Result], sizes: Sequence[float]) -> Iterator[Result]:
    """Yield the lazily computed ``results``, and give each a part of the bar in proportion to its size."""
    state = _state.get()
    bounds = [0, *accumulate(sizes)]
    results = iter(results)
    for low, high in pairwise(bounds):
        if state:
            state.span = low / bounds[-1], high / bounds[-1]
        begin("Matching", until=0)
        yield next(results)
    yield from results  # there are no more, but joblib cleans up only at the end of its generator


@contextmanager
def _bar() -> Iterator[ProgressCallback]:
    from tqdm import tqdm

    with tqdm(total=1, delay=_BAR_DELAY, miniters=0, leave=False, bar_format=_BAR) as bar:

        def show(fraction: float, stage: str) -> None:
            bar.set_description_str(stage, refresh=False)
            bar.update(fraction - bar.n)

        yield show
