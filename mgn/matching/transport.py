"""Sinkhorn normalisation (equation 4): batched, masked and differentiable.

The sweeps scale one kernel, ``exp(scores)``, so they need no further exponential. When a scale drifts
far from 1 it is moved into the exponent and the kernel is recomputed (Schmitzer 2019). The result is
that of sweeps in the log domain, at any temperature.
"""

import math
import warnings
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn.functional import threshold

from programs.errors import InputError

_DRIFT = 1e6  # how far a scale may stray from 1
_NEGLIGIBLE = -50.0  # kernel entries with a lower log count as zero; exp is slow far below it
_LOG_TINY = -40.0  # the log of the smallest divisor, which keeps the gradients finite


class ConvergenceWarning(UserWarning):
    """Sinkhorn stopped at ``max_iter``, with a residual above ``tol``."""


@dataclass(frozen=True)
class Transport:
    """The result of `sinkhorn`."""

    plan: Tensor  # [batch, n, m]; zero at padding
    unmatched: Tensor  # [batch, n]: 1 minus the sum of each real row of the plan
    residual: float  # the largest relative change that a further pass would make to a column's sum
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
        max_iter: the maximum number of sweeps. A sweep normalises the rows and then the columns.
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
    room = torch.where(cols, _spread("capacity", capacity, cols, scores), 0)
    if not (room >= 0).all():
        raise InputError("a capacity must be a number of at least zero")
    slot = None if unmatched is None else _spread("unmatched", unmatched, rows, scores) / temperature
    logits = scores if temperature == 1 else scores / temperature

    if not scores.numel():
        return Transport(logits.reshape(shape), rows.to(scores.dtype).reshape(shape[:-1]), 0.0, 0)
    with torch.autocast(scores.device.type, enabled=False):
        result = _solve(logits, rows, room, slot, max_iter, tol)
    if 0 < tol < result.residual:
        warnings.warn(
            "Sinkhorn has not converged (see its residual); raise max_iter or temperature, or set tol=0",
            ConvergenceWarning,
            stacklevel=2,
        )
    plan, left = result.plan.reshape(shape), result.unmatched.reshape(shape[:-1])
    return Transport(plan, left, result.residual, result.iterations)


def sweep(
    kernel: Tensor, col_scale: Tensor, row_floor: Tensor, col_floor: Tensor, spare: Tensor, room: Tensor
) -> tuple[Tensor, Tensor]:
    """Normalise the rows and then the columns of ``kernel`` [batch, n, m], and return both scales.

    All vectors are row vectors, [batch, 1, n] or [batch, 1, m], which makes the matrix products faster.

    Args:
        row_floor, col_floor: the least sums to divide by. They limit how far a row or column is scaled up.
        spare: each row's entry in the unmatched slot.
        room: what each column should sum to. Rows should sum to 1.
    """
    row_scale = torch.baddbmm(spare, col_scale, kernel.mT).clamp(min=row_floor).reciprocal()
    return row_scale, room / torch.bmm(row_scale, kernel).clamp(min=col_floor)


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


def _solve(
    logits: Tensor, rows: Tensor, room: Tensor, slot: Tensor | None, max_iter: int, tol: float
) -> Transport:
    """Run the sweeps. The plan is ``exp(logits + row_shift + col_shift)`` times the scales of `sweep`."""
    rows, room = rows[:, None], room[:, None].clamp(max=rows.shape[1] + 1)
    cols = room > 0
    logits = _masked(logits, rows, cols)
    excess = rows.sum(2, keepdim=True) - room.sum(2, keepdim=True)
    # Rows of a tall problem only have a limit. Columns that must fill converge much faster if told so.
    tall, full = (excess > 0) & (slot is None), (excess >= 0) & (slot is None)
    slot = logits.new_full(rows.shape, -math.inf) if slot is None else slot[:, None].masked_fill(~rows, 0)
    room = room.masked_fill(~cols, 1)

    # Shift so that each row or column with an exact sum has 1 as its largest entry.
    best = torch.maximum(logits.detach().amax(2)[:, None], slot.detach())
    if not best.amax() < math.inf:
        raise InputError(
            "the scores hold NaN or +inf; if a model in training gave them, lower its learning rate"
        )
    stuck = best == -math.inf  # a row with no choice stays unmatched
    row_shift, col_shift = -best.masked_fill(stuck | tall, 0), torch.zeros_like(room)
    slot = slot.masked_fill(stuck, 0)
    shifted = logits + row_shift.mT
    if full.any():
        best = shifted.detach().amax(1, keepdim=True)
        full = full & (best > -math.inf)
        col_shift = -best.masked_fill(~full, 0)
        shifted += col_shift
    # Scales of zero make the first row pass of a tall problem idle, so that it begins with its columns.
    col_scale = (-col_shift).clamp(min=_NEGLIGIBLE).exp().masked_fill(tall & cols, 0)

    iterations, drifted = 0, True
    while True:
        if drifted:
            kernel, spare = _exp(shifted), _exp(slot + row_shift)
            # Where a sum only has a limit, shift and scale together may shrink it, but never grow it.
            row_floor = row_shift.masked_fill(~tall, _LOG_TINY).clamp(min=_LOG_TINY).exp()
            col_floor = col_shift.masked_fill(full, _LOG_TINY).clamp(min=_LOG_TINY).exp() * room
        row_scale, next_scale = sweep(kernel, col_scale, row_floor, col_floor, spare, room)
        if tol or iterations == max_iter:
            residuals = (col_scale.detach() / next_scale.detach() - 1).abs().amax(2, keepdim=True)
            if iterations == max_iter or (residuals <= tol).all():
                break
            next_scale = torch.where(residuals <= tol, col_scale, next_scale)
        col_scale, iterations = next_scale, iterations + 1
        lowest, highest = torch.aminmax(col_scale.detach())
        if drifted := lowest.item() < 1 / _DRIFT or highest.item() > _DRIFT:
            row_shift, col_shift = row_shift + row_scale.detach().log(), col_shift + col_scale.detach().log()
            shifted, col_scale = logits + row_shift.mT + col_shift, col_scale / col_scale.detach()

    plan = (kernel * torch.where(tall, next_scale, col_scale)).mul_(row_scale.mT)
    left = spare * row_scale
    if tall.any():
        left = torch.where(tall, (1 - plan.sum(2)[:, None]).clamp(min=0), left)
    return Transport(plan, (left * rows)[:, 0], residuals.max().item(), iterations)


def _masked(logits: Tensor, rows: Tensor, cols: Tensor) -> Tensor:
    """Set the padding to -inf. Adding it is several times faster than selecting, but would keep a NaN."""
    if not logits.detach().amax() < math.inf:
        logits = logits.masked_fill(~(rows.mT & cols), 0)
    zero = logits.new_zeros(())
    return (logits + zero.where(cols, -math.inf)).add_(zero.where(rows, -math.inf).mT)


def _exp(logits: Tensor) -> Tensor:
    """Exponentiate ``logits`` in place, and set negligible values to zero."""
    kernel = logits.clamp_(min=_NEGLIGIBLE - 1).exp_()
    return threshold(kernel, math.exp(_NEGLIGIBLE), 0, inplace=not kernel.requires_grad)
