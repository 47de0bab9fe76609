"""Sinkhorn normalisation (equation 4): batched, masked and differentiable.

The sweeps scale one kernel, ``exp(scores)``, so they need no further exponential. When a scale drifts
far from 1 it is moved into the exponent and the kernel is made again (Schmitzer 2019). The result is
that of sweeps in the log domain, at any temperature.
"""

import math
import warnings
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn.functional import threshold

from programs.errors import InputError

_DRIFT = 1e7  # how far a scale may stray from 1
_NEGLIGIBLE = -50.0  # the log of a kernel entry that no such scale makes count; exp is slow far below it
_TINY = 1e-18  # its inverse square is finite, and so are the gradients of a division by it


class ConvergenceWarning(UserWarning):
    """Sinkhorn stopped at ``max_iter``, with a residual above ``tol``."""


@dataclass(frozen=True)
class Transport:
    plan: Tensor  # [batch, n, m]; zero at padding
    unmatched: Tensor  # [batch, n]: what a real row of the plan lacks of 1
    residual: float  # the largest relative error of a row's or a column's sum, over the batch
    iterations: int  # the sweeps that the slowest problem took


def sinkhorn(
    scores: Tensor,
    row_mask: Tensor | None = None,
    col_mask: Tensor | None = None,
    temperature: float = 1.0,
    max_iter: int = 20,
    tol: float = 1e-4,
    *,
    unmatched: Tensor | float | None = None,
    capacity: Tensor | float = 1.0,
) -> Transport:
    """Scale ``exp(scores / temperature)`` until rows sum to 1 and columns to at most ``capacity``.

    Where a problem has more rows than its columns can hold, and no unmatched slot, the two swap
    roles: columns are filled, and rows sum to at most 1. The sums that must be exact are set last.

    Args:
        scores: [batch, n, m], or [n, m] for one problem. A score of -inf forbids its pair.
        row_mask, col_mask: [batch, n] and [batch, m], true at real nodes. Padding may hold anything.
        max_iter: the most sweeps, each of a row pass and a column pass.
        tol: a problem stops at this residual, whatever the rest of its batch does. With 0, all sweeps run.
        unmatched: the score of a slot without limit, in which a row may leave its mass. One, or [batch, n].
        capacity: one for all columns, or [batch, m].
    """
    scores = torch.as_tensor(scores)
    if scores.dim() not in (2, 3):
        raise InputError(f"scores must be [batch, n, m] or [n, m], but are {list(scores.shape)}")
    if not (0 < temperature < math.inf and max_iter >= 0 and tol >= 0):
        raise InputError(
            "temperature must be above zero, and max_iter and tol at least zero, "
            f"but they are {temperature}, {max_iter} and {tol}"
        )
    shape = scores.shape
    scores = scores.to(torch.promote_types(scores.dtype, torch.float32))
    scores = scores if scores.dim() == 3 else scores[None]
    rows = _mask("row_mask", row_mask, shape[:-1], scores)
    cols = _mask("col_mask", col_mask, (*shape[:-2], shape[-1]), scores)
    supply = rows.to(scores.dtype)
    room = torch.where(cols, _spread("capacity", capacity, cols, scores), 0)
    if not (room >= 0).all():
        raise InputError("a capacity must be a number of at least zero")
    slot = None if unmatched is None else _spread("unmatched", unmatched, rows, scores) / temperature
    logits = scores if temperature == 1 else scores / temperature

    with torch.autocast(scores.device.type, enabled=False):
        if not scores.numel():
            result = Transport(logits, supply, 0.0, 0)
        elif slot is not None:
            result = _solve(logits, supply, room, slot, max_iter, tol)
        else:
            result = _solve_either_way(logits, supply, room, max_iter, tol)
    if 0 < tol < result.residual:
        warnings.warn(
            "Sinkhorn has not converged (see its residual); raise max_iter or temperature, or set tol=0",
            ConvergenceWarning,
            stacklevel=2,
        )
    plan, left = result.plan.reshape(shape), result.unmatched.reshape(shape[:-1])
    return Transport(plan, left, result.residual, result.iterations)


def _mask(name: str, mask: Tensor | None, shape: tuple[int, ...], scores: Tensor) -> Tensor:
    if mask is None:
        return scores.new_ones((len(scores), shape[-1]), dtype=torch.bool)
    mask = torch.as_tensor(mask, device=scores.device)
    if mask.dtype != torch.bool or mask.shape != shape:
        raise InputError(
            f"{name} must be boolean and of shape {list(shape)}, but is {mask.dtype} of {list(mask.shape)}"
        )
    return mask.reshape(len(scores), shape[-1])


def _spread(name: str, value: Tensor | float, mask: Tensor, scores: Tensor) -> Tensor:
    value = torch.as_tensor(value, dtype=scores.dtype, device=scores.device)
    try:
        return value.expand(mask.shape)
    except RuntimeError:
        raise InputError(
            f"{name} must be one number or of shape {list(mask.shape)}, but is {list(value.shape)}"
        ) from None


def _solve_either_way(logits: Tensor, supply: Tensor, room: Tensor, max_iter: int, tol: float) -> Transport:
    """Problems with more supply than room are solved transposed."""
    tall = (supply.sum(1) > room.sum(1)).nonzero()[:, 0]
    upright = _solve(logits, supply.index_fill(0, tall, 0), room, None, max_iter, tol)
    if not len(tall):
        return upright
    turned = _solve(logits.index_select(0, tall).mT, room[tall], supply[tall], None, max_iter, tol)
    return Transport(
        upright.plan.index_copy_(0, tall, turned.plan.mT),
        upright.unmatched.index_copy(0, tall, (supply[tall] - turned.plan.sum(1)).clamp(min=0)),
        max(upright.residual, turned.residual),
        max(upright.iterations, turned.iterations),
    )


def _solve(
    logits: Tensor, supply: Tensor, room: Tensor, slot: Tensor | None, max_iter: int, tol: float
) -> Transport:
    """Rows sum to ``supply`` and columns to at most ``room``. Both are zero at padding."""
    # Vectors lie flat, [batch, 1, n] and [batch, 1, m]: that is the faster side of a matrix product.
    supply, room = supply[:, None], room[:, None]
    rows, cols = supply > 0, room > 0
    logits = _masked(logits, rows, cols)
    # Where every column must fill, saying so converges much faster than finding it out.
    full = (supply.sum(2, keepdim=True) == room.sum(2, keepdim=True)) & cols & (slot is None)
    slot = torch.full_like(supply, -math.inf) if slot is None else slot[:, None].masked_fill(~rows, 0)
    per_room = 1 / room.masked_fill(~cols, 1)

    # A column's whole scale is exp(shift) × scale. One that must fill starts with an entry of 1.
    shift = torch.zeros_like(per_room)
    square = full.any(2).nonzero()[:, 0]
    if len(square):
        part = logits.detach().index_select(0, square)
        shift[square] = -(part - part.amax(2, keepdim=True).nan_to_num(neginf=0)).amax(1, keepdim=True)
        full = full & shift.isfinite()
        shift = shift.masked_fill(~full, 0)
    kernel, spare = _kernel(logits + shift if len(square) else logits, slot)
    scale = (-shift).exp()
    least = torch.ones_like(scale).masked_fill(full, _TINY)

    iterations = 0
    while True:
        row_scale = supply / torch.baddbmm(spare, scale, kernel.mT)
        # The inverse of the scale that would fill each column, or of the most that it may have.
        load = torch.bmm(row_scale, kernel).mul_(per_room).clamp(min=least)
        if tol or iterations == max_iter:
            residuals = (load.detach() * scale.detach() - 1).abs().amax(2, keepdim=True)
            if iterations == max_iter or (residuals <= tol).all():
                break
        scale = torch.where(residuals <= tol, scale, load.reciprocal()) if tol else load.reciprocal()
        iterations += 1
        lowest, highest = torch.aminmax(scale.detach())
        if lowest.item() < 1 / _DRIFT or highest.item() > _DRIFT:
            moved = scale.detach().clamp(min=_TINY)
            shift, scale = shift + moved.log(), scale / moved
            kernel, spare = _kernel(logits + shift, slot)
            least = shift.exp().masked_fill(full, 0).clamp(min=_TINY)
    plan = (kernel * scale).mul_(row_scale.mT)
    return Transport(plan, (spare * row_scale)[:, 0], residuals.max().item(), iterations)


def _masked(logits: Tensor, rows: Tensor, cols: Tensor) -> Tensor:
    """-inf at padding. Adding it is several times faster than selecting, but would keep a NaN."""
    if not logits.detach().amax() < math.inf:
        logits = logits.masked_fill(~(rows.mT & cols), 0)
    zero = logits.new_zeros(())
    return (logits + zero.where(cols, -math.inf)).add_(zero.where(rows, -math.inf).mT)


def _kernel(logits: Tensor, slot: Tensor) -> tuple[Tensor, Tensor]:
    """The exponentials of [batch, n, m] and [batch, 1, n], with 1 as the largest of each row."""
    best = torch.maximum(logits.detach().amax(2)[:, None], slot.detach())
    if not best.amax() < math.inf:
        raise InputError(
            "the scores hold NaN or +inf; if a model in training gave them, lower its learning rate"
        )
    stuck = best == -math.inf  # a row with no choice stays unmatched
    best, slot = best.masked_fill(stuck, 0), slot.masked_fill(stuck, 0)
    kernel = (logits - best.mT).clamp_(min=_NEGLIGIBLE - 1).exp_()
    kernel = threshold(kernel, math.exp(_NEGLIGIBLE), 0, inplace=not kernel.requires_grad)
    return kernel, (slot - best).exp()
