"""Helpers that make data-parallel training match single-process training.

Within `fit`, an objective receives only its process's part of each batch, and DDP averages the gradients.
That is enough for a loss that is a mean over independent examples. Other losses need these helpers:

- `batch_mean` is for a mean over tokens or nodes, and `per_example` for random draws.
- A loss that couples examples runs on the `whole_batch` in every process. `split_rows` and `split_modules`
  then divide its expensive parts among the processes.

All processes must make the same calls in the same order. In a single process the helpers change nothing.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from functools import partial
from typing import Any, NamedTuple, TypeVar

import numpy as np
import torch
from torch import Tensor, nn

from mgn.nn.tokens import Tokens
from mgn.training.engine.processes import ProcessGroup

T = TypeVar("T")
Rows = TypeVar("Rows", Tensor, np.ndarray)


class _Shared(NamedTuple):
    """The processes among which the current stage splits its batches."""

    processes: ProcessGroup
    batch_size: int


_SHARED: ContextVar[_Shared | None] = ContextVar("shared", default=None)


def per_example(draw: Callable[[int], Rows], count: int) -> Rows:
    """Call ``draw(count)`` so that each example gets the random row it would get in a single process."""
    shared = _SHARED.get()
    return (
        draw(count) if shared is None else draw(shared.batch_size)[shared.processes.part(shared.batch_size)]
    )


def whole_batch(indices: np.ndarray) -> tuple[np.ndarray, slice]:
    """Return the indices of all processes, and the position of this process's ``indices`` among them."""
    shared = _SHARED.get()
    if shared is None:
        return indices, slice(None)
    return np.array(shared.processes.joined(indices.tolist())), shared.processes.part(shared.batch_size)


def batch_mean(mean: Tensor, count: int | Tensor) -> Tensor:
    """Reweight a ``mean`` over ``count`` items, such as nodes, so that all in the batch count equally."""
    shared = _SHARED.get()
    if shared is None:
        return mean
    total = shared.processes.summed(torch.tensor(float(count), device=mean.device))
    return mean * count / total.clamp(min=1) / shared.processes.share(shared.batch_size)


def in_parts(work: Callable[[slice], Iterable[T]], count: int) -> list[T]:
    """Divide ``work`` on ``count`` items among the processes, and give each all the results, in order."""
    shared = _SHARED.get()
    if shared is None:
        return list(work(slice(0, count)))
    own = shared.processes.part(count)
    return shared.processes.joined(list(work(own)) if own.stop > own.start else [])


def gathered(rows: Tensor) -> Tensor:
    """Concatenate the ``rows`` of all processes, padded with zeros. Gradients flow back to each process.

    All processes also take the first one's random state, so that they draw the same numbers afterwards.
    """
    shared = _SHARED.get()
    if shared is None:
        return rows
    generators: list[Any] = [torch] if rows.is_cpu else [torch, torch.get_device_module(rows.device)]
    states = shared.processes.once(lambda: [generator.get_rng_state() for generator in generators])
    for generator, state in zip(generators, states, strict=True):
        generator.set_rng_state(state)
    shape, region = _placement(shared.processes, rows)
    whole = rows.new_zeros(shape)
    whole[region] = rows
    return _Sum.apply(whole, shared.processes)


def split_rows(function: Callable[..., T], dropout: nn.Dropout | None = None) -> Callable[..., T]:
    """Divide the work of ``function`` among processes that all call it with the same arguments.

    Each process computes some of the rows, and all receive the whole result. The arguments are tensors,
    `Tokens` or None, and the result is a tensor or a tuple of tensors. The rows must be independent.

    Args:
        dropout: a layer that ``function`` uses, and which should draw the masks of a single process.
    """

    def split(*arguments: Any) -> Any:
        shared, first = _SHARED.get(), arguments[0]
        count = len(first.mask if isinstance(first, Tokens) else first)
        if shared is None or count < shared.processes.size:
            return function(*arguments)
        part = shared.processes.part(count)
        layers = {} if dropout is None else {dropout: partial(_dropped, dropout, shared.processes)}
        with _sharing(None), replacing_forward(layers):
            result: Any = function(*(_rows_of(argument, part) for argument in arguments))
        return tuple(map(gathered, result)) if isinstance(result, tuple) else gathered(result)

    return split


@contextmanager
def split_modules(modules: Sequence[nn.Module]) -> Iterator[None]:
    """Within this block, each call of one of ``modules`` goes through `split_rows`."""
    with replacing_forward({module: split_rows(module.forward) for module in modules}):
        yield


@contextmanager
def shared_among(processes: ProcessGroup, module: nn.Module, batch_size: int) -> Iterator[None]:
    """Enable this module's helpers within the block, and let batch norms see the whole batch."""
    if not 1 < processes.size <= batch_size:
        yield
        return
    # torch's SyncBatchNorm runs only on GPUs.
    norms = [part for part in module.modules() if isinstance(part, nn.BatchNorm1d | nn.BatchNorm2d)]
    with (
        _sharing(_Shared(processes, batch_size)),
        replacing_forward({norm: partial(_normalised, norm, processes) for norm in norms}),
    ):
        yield


@contextmanager
def _sharing(shared: _Shared | None) -> Iterator[None]:
    token = _SHARED.set(shared)
    try:
        yield
    finally:
        _SHARED.reset(token)


@contextmanager
def replacing_forward(functions: Mapping[Any, Callable[..., Any]]) -> Iterator[None]:
    """Give each module its function in place of ``forward``. Weights and their names are unaffected."""
    for module, function in functions.items():
        module.forward = function
    try:
        yield
    finally:
        for module in functions:
            del module.forward


def _rows_of(argument: Tensor | Tokens | None, part: slice) -> Tensor | Tokens | None:
    if isinstance(argument, Tokens):
        return argument.take(part)
    return None if argument is None else argument[part]


def _placement(processes: ProcessGroup, rows: Tensor) -> tuple[list[int], tuple[slice, ...]]:
    """Return the padded, concatenated shape of all processes' ``rows``, and this process's region of it."""
    counts, *others = zip(*processes.joined([tuple(rows.shape)]), strict=True)
    start = sum(counts[: processes.fabric.global_rank])
    region = slice(start, start + len(rows)), *(slice(size) for size in rows.shape[1:])
    return [sum(counts), *map(max, others)], region


def _dropped(dropout: nn.Dropout, processes: ProcessGroup, rows: Tensor) -> Tensor:
    """Apply dropout with this process's region of a mask that is drawn for the rows of all processes."""
    shape, region = _placement(processes, rows)
    return rows * nn.functional.dropout(rows.new_ones(shape), dropout.p, dropout.training)[region]


class _Sum(torch.autograd.Function):
    """A differentiable sum over the processes. Every loss depends on it, so its gradient is a sum too."""

    @staticmethod
    def forward(context: Any, tensor: Tensor, processes: ProcessGroup) -> Tensor:
        context.processes = processes
        return processes.summed(tensor.clone())

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> tuple[Tensor, None]:
        return context.processes.summed(gradients[0].clone(memory_format=torch.contiguous_format)), None


def _normalised(norm: Any, processes: ProcessGroup, features: Tensor) -> Tensor:
    """Batch-normalise ``features`` [examples, channels, ...] with the statistics of all processes."""
    if not norm.training:
        return type(norm).forward(norm, features)
    values, others = features.float(), [0, *range(2, features.dim())]
    own_variance, own_mean = torch.var_mean(values, others, correction=0)
    # Use float64, since the variance is computed as a small difference of large numbers.
    moments = [torch.ones_like(own_mean).double(), own_mean.double(), own_variance + own_mean.double() ** 2]
    count, first, second = _Sum.apply(torch.stack(moments) * values[:, 0].numel(), processes)
    mean, variance = (first / count).float(), (second / count - (first / count) ** 2).float()
    with torch.no_grad():
        norm.running_mean.lerp_(mean, norm.momentum)
        norm.running_var.lerp_(variance * (count / (count - 1)).float(), norm.momentum)
        norm.num_batches_tracked += 1
    shape = -1, *[1] * (features.dim() - 2)
    scale = norm.weight * (variance + norm.eps).rsqrt()
    return ((values - mean.view(shape)) * scale.view(shape) + norm.bias.view(shape)).to(features.dtype)
