"""What lets several processes take the very step that one would take on the whole batch.

Within `fit`, an objective gets only its process's part of each batch, and the loop weighs its loss by
that part's size. For a mean over examples, that is all it takes. These functions are for the rest.
In one process, and outside `fit`, they change nothing.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from functools import partial
from typing import Any, NamedTuple, TypeVar

import numpy as np
import torch
from torch import Tensor, nn

from mgn.training.engine.processes import ProcessGroup

T = TypeVar("T")
Rows = TypeVar("Rows", Tensor, np.ndarray)


class _Shared(NamedTuple):
    processes: ProcessGroup
    batch_size: int


_SHARED: ContextVar[_Shared | None] = ContextVar("shared", default=None)


def per_example(draw: Callable[[int], Rows], count: int) -> Rows:
    """``draw(count)``, with a row for each example: the row that it would get in the whole batch."""
    shared = _SHARED.get()
    return (
        draw(count) if shared is None else draw(shared.batch_size)[shared.processes.part(shared.batch_size)]
    )


def whole_batch(indices: np.ndarray) -> tuple[np.ndarray, slice]:
    """The batch of which ``indices`` is a part, and where in it that part lies."""
    shared = _SHARED.get()
    if shared is None:
        return indices, slice(None)
    return np.array(shared.processes.joined(indices.tolist())), shared.processes.part(shared.batch_size)


def batch_mean(mean: Tensor, count: int | Tensor) -> Tensor:
    """For a ``mean`` over ``count`` things of which examples have unequal numbers, such as nodes."""
    shared = _SHARED.get()
    if shared is None:
        return mean
    total = shared.processes.summed(torch.tensor(float(count), device=mean.device))
    return mean * count / total.clamp(min=1) / shared.processes.share(shared.batch_size)


def in_parts(work: Callable[[slice], Iterable[T]], count: int) -> list[T]:
    """``work`` on ``count`` items, such as questions to validate on. Each process does a part of them, and
    all get all results, in order."""
    shared = _SHARED.get()
    if shared is None:
        return list(work(slice(0, count)))
    own = shared.processes.part(count)
    return shared.processes.joined(list(work(own)) if own.stop > own.start else [])


@contextmanager
def shared_among(processes: ProcessGroup, module: nn.Module, batch_size: int) -> Iterator[None]:
    """Within this block the functions above act, and ``module``'s batch norms see the whole batch."""
    if processes.size == 1:
        yield
        return
    # torch's SyncBatchNorm runs only on GPUs.
    norms = [part for part in module.modules() if isinstance(part, nn.BatchNorm1d | nn.BatchNorm2d)]
    for norm in norms:
        norm.forward = partial(_normalised, norm, processes)  # type: ignore[method-assign]
    token = _SHARED.set(_Shared(processes, batch_size))
    try:
        yield
    finally:
        _SHARED.reset(token)
        for norm in norms:
            del norm.forward


def combine(processes: ProcessGroup, parameters: Sequence[Tensor], scalars: Tensor) -> Tensor:
    """Sum the gradients of ``parameters`` over the processes, and return the sums of ``scalars``.

    One exchange after the backward pass, unlike DistributedDataParallel, asks nothing of the forward
    pass: it may skip parameters, use them twice, or take gradients of its own.
    """
    if processes.size == 1:
        return scalars
    used = scalars.new_tensor([parameter.grad is not None for parameter in parameters])
    gradients = [torch.zeros_like(each) if each.grad is None else each.grad for each in parameters]
    pieces = [scalars, used, *(gradient.flatten() for gradient in gradients)]
    scalars, used, *sums = processes.summed(torch.cat(pieces)).split(list(map(len, pieces)))
    for parameter, gradient, total, is_used in zip(parameters, gradients, sums, used.tolist(), strict=True):
        parameter.grad = gradient.copy_(total.view(gradient.shape)) if is_used else None
    return scalars


class _Sum(torch.autograd.Function):
    """Over the processes. Each one's loss depends on it, so its gradient is a sum too."""

    @staticmethod
    def forward(context: Any, tensor: Tensor, processes: ProcessGroup) -> Tensor:
        context.processes = processes
        return processes.summed(tensor.clone())

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> tuple[Tensor, None]:
        return context.processes.summed(gradients[0].clone()), None


def _normalised(norm: Any, processes: ProcessGroup, features: Tensor) -> Tensor:
    """Batch normalisation of ``features`` [examples, channels, ...] by the statistics of all processes."""
    if not norm.training:
        return type(norm).forward(norm, features)
    values, others = features.float(), [0, *range(2, features.dim())]
    own_variance, own_mean = torch.var_mean(values, others, correction=0)
    # Doubles, since the variance is then found as a small difference.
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
