import math

import numpy as np
import ot
import pytest
import torch

import mgn
from mgn.matching.transport import ConvergenceWarning


def ragged(batch, n, m, spread=1.0, seed=0):
    """Masks with holes, so that there are tall, square, wide and empty problems."""
    generator = torch.Generator().manual_seed(seed)
    scores = spread * torch.randn(batch, n, m, generator=generator, dtype=torch.double)
    return scores, *(torch.rand(batch, size, generator=generator) < 0.7 for size in (n, m))


def in_log_domain(scores, sweeps, slot=None, capacity=1.0):
    """One problem with no padding, by the plain definition."""
    n, m = scores.shape
    if slot is None and n > m:
        return in_log_domain(scores.T, sweeps).T
    slots = scores.new_full((n, 1), -math.inf if slot is None else slot)
    column = scores.new_zeros(m)
    for _ in range(sweeps + 1):
        row = -torch.cat([scores + column, slots], 1).logsumexp(1, keepdim=True)
        plan = (scores + column + row).exp()
        column = math.log(capacity) - (scores + row).logsumexp(0)
        column = column if slot is None and n == m else column.clamp(max=0)
    return plan


@pytest.mark.parametrize(("n", "m"), [(6, 6), (4, 7), (7, 4)])
def test_agrees_with_pot(n, m):
    scores = ragged(1, n, m)[0][0]
    result = mgn.sinkhorn(scores, temperature=0.5, max_iter=2000, tol=1e-10)
    problem = np.ones(n), np.ones(m), -scores.numpy(), 0.5
    if n == m:
        expected = ot.sinkhorn(*problem)
    else:
        expected = ot.partial.entropic_partial_wasserstein(*problem, m=min(n, m), stopThr=1e-12)
    np.testing.assert_allclose(result.plan, expected, atol=1e-7)
    np.testing.assert_allclose(result.unmatched, 1 - expected.sum(1), atol=1e-7)
    assert result.residual <= 1e-10
    assert 0 < result.iterations < 2000


@pytest.mark.parametrize("form", [{}, {"slot": 0.3, "capacity": 2.0}])
@pytest.mark.parametrize(("spread", "sweeps"), [(1, 0), (1, 3), (1000, 3), (300, 40)])
def test_gives_the_log_domain_values_and_gradients_where_exp_underflows(form, spread, sweeps):
    scores, rows, cols = ragged(12, 6, 5, spread)
    ours, theirs = scores.float().requires_grad_(), scores.float().double().requires_grad_()
    settings = {"unmatched": form.get("slot"), "capacity": form.get("capacity", 1)}
    plan = mgn.sinkhorn(ours, rows, cols, max_iter=sweeps, tol=0, **settings).plan
    expected = torch.zeros_like(theirs)
    for index, (row, col) in enumerate(zip(rows, cols, strict=True)):
        if row.any() and col.any():
            block = in_log_domain(theirs[index][row][:, col], sweeps, **form)
            expected[index][row[:, None] & col] = block.flatten()
    weights = ragged(12, 6, 5, seed=1)[0]
    for result in (plan, expected):
        (result * weights).sum().backward()
    torch.testing.assert_close(plan.double(), expected, atol=5e-4, rtol=0)
    torch.testing.assert_close(ours.grad.double(), theirs.grad, atol=5e-4, rtol=0)


@pytest.mark.parametrize("with_slot", [False, True])
def test_gradcheck(with_slot):
    scores, rows, cols = ragged(5, 3, 3)

    def solve(scores, slot):
        settings = {"unmatched": slot, "capacity": 0.7} if with_slot else {}
        result = mgn.sinkhorn(scores, rows, cols, 0.7, 3, 0, **settings)
        return result.plan, result.unmatched

    assert torch.autograd.gradcheck(solve, (scores.requires_grad_(), scores.new_tensor(0.2).requires_grad_()))


def test_a_planted_permutation_comes_back_at_a_tiny_temperature():
    planted = torch.eye(8)[torch.tensor([3, 1, 7, 0, 2, 6, 5, 4])]
    scores = (planted + 0.1 * ragged(1, 8, 8)[0].float()).requires_grad_()
    plan = mgn.sinkhorn(scores, temperature=1e-6).plan
    plan.square().sum().backward()
    torch.testing.assert_close(plan[0], planted)
    assert scores.grad.isfinite().all()


def test_a_problem_stops_whatever_its_batch_does_and_padding_may_hold_anything():
    scores, rows, cols = ragged(10, 5, 5)
    padded = scores.masked_fill(~(rows[:, :, None] & cols[:, None]), math.nan)
    plans = mgn.sinkhorn(padded, rows, cols, max_iter=500, tol=1e-2).plan
    for plan, one, row, col in zip(plans, scores, rows, cols, strict=True):
        alone = mgn.sinkhorn(one[row][:, col], max_iter=500, tol=1e-2).plan
        torch.testing.assert_close(plan[row][:, col], alone)
        assert plan.sum() == pytest.approx(min(row.sum().item(), col.sum().item()))


def test_capacities_by_column():
    wanting_the_first = torch.tensor([[20.0, 0.0]]).expand(4, 2)
    plan = mgn.sinkhorn(wanting_the_first, max_iter=500, capacity=torch.tensor([3, math.inf])).plan
    assert plan.sum(0).tolist() == pytest.approx([3, 1], abs=1e-3)
    overfull = mgn.sinkhorn(wanting_the_first, capacity=torch.tensor([2.0, 0.0]))
    assert overfull.plan.sum(0).tolist() == pytest.approx([2, 0])
    assert overfull.unmatched.tolist() == pytest.approx([0.5] * 4)


def test_forbidden_pairs_and_empty_problems():
    result = mgn.sinkhorn(torch.tensor([[0, -math.inf, 0], [-math.inf] * 3]))
    assert result.plan.tolist() == [[0.5, 0, 0.5], [0, 0, 0]]
    assert result.unmatched.tolist() == [0, 1]
    assert mgn.sinkhorn(torch.zeros(2, 3, 0)).unmatched.tolist() == [[1, 1, 1]] * 2
    assert mgn.sinkhorn(torch.zeros(0, 3, 2)).plan.shape == (0, 3, 2)


def test_mixed_precision_changes_nothing():
    scores = ragged(2, 3, 4)[0].bfloat16()
    with torch.autocast("cpu"):
        plan = mgn.sinkhorn(scores, tol=0).plan
    assert torch.equal(plan, mgn.sinkhorn(scores.float(), tol=0).plan)


def test_stopping_short_warns_and_names_the_setting():
    with pytest.warns(ConvergenceWarning, match="raise max_iter"):
        result = mgn.sinkhorn(ragged(1, 5, 5, spread=5)[0], max_iter=2)
    assert result.iterations == 2
    assert result.residual == pytest.approx((result.plan.sum(1) - 1).abs().max().item())


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"scores": torch.tensor([[[0, math.nan]]])}, "NaN"),
        ({"scores": torch.tensor([[[0, math.inf]]])}, r"\+inf"),
        ({"scores": torch.zeros(3)}, r"\[batch, n, m\]"),
        ({"row_mask": torch.ones(1, 1)}, "row_mask must be boolean"),
        ({"col_mask": torch.ones(1, 3, dtype=torch.bool)}, r"col_mask .* \[1, 2\]"),
        ({"temperature": 0}, "temperature must be above zero"),
        ({"capacity": -1}, "capacity"),
        ({"unmatched": torch.zeros(5)}, "unmatched must be one number"),
    ],
)
def test_bad_input_names_its_cause(arguments, cause):
    with pytest.raises(mgn.InputError, match=cause):
        mgn.sinkhorn(**{"scores": torch.zeros(1, 1, 2)} | arguments)
