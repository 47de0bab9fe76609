"""Each equation against a value worked out by hand, on encoders simple enough for that."""

import math

import pytest
import torch
from torch import nn
from torch.distributions import Normal, kl_divergence

from mgn import Disentanglement, Equivariance, InputError, Tokens, gradient_weights
from mgn.nn.disentanglement import draw_donors, draw_kept
from mgn.nn.equivariance import deviations, replaced_share, transformed
from mgn.training.deal.objective import answer_loss

T, F = True, False


def tokens(vectors, mask=None):
    vectors = torch.tensor(vectors, dtype=torch.float32)
    return Tokens(vectors, torch.ones(vectors.shape[:2], dtype=bool) if mask is None else torch.tensor(mask))


def doubled(vectors, mask):
    return 2 * vectors


def plus_sum(vectors, mask):
    """Entangles: each token gets the sum of all."""
    return vectors + (vectors * mask[..., None]).sum(1, keepdim=True)


def summed(vectors, mask):
    return (vectors * mask[..., None]).sum(1)


def test_equation_2_reconstruction():
    embeddings = tokens([[[1, 2], [0, 0], [9, 9]]], [[T, T, F]])
    features = torch.tensor([[[1.0, 1], [1, -2], [math.nan, 5]]])
    # The decoded [2, 2] and [2, -4] miss by 1 and by 4 + 16; two tokens of width two.
    assert Disentanglement(doubled).reconstruction(embeddings, features).item() == pytest.approx(21 / 4)


def test_equation_3_adds_the_divergence_and_samples():
    loss = Disentanglement(doubled, variational=2)
    nn.init.zeros_(loss.log_variance.weight)
    nn.init.constant_(loss.log_variance.bias, math.log(4))
    means, noise = torch.tensor([[[1.0, -3]]]), torch.tensor([[[0.5, 1]]])
    divergence = kl_divergence(Normal(means, 2.0), Normal(0.0, 1.0)).mean().item()
    # The sample is [2, -1], decoded as [4, -2].
    value = loss.reconstruction(tokens([[[1, 2]]]), means, noise)
    assert value.item() == pytest.approx((9 + 16) / 2 + divergence)


def test_equations_4_to_7_measure_the_kept_feature_after_re_encoding():
    features, donors = (
        tokens([[[1], [2], [3], [50]]], [[T, T, T, F]]),
        torch.tensor([[[10.0], [20], [30], [40]]]),
    )
    # do(Z, 1) = [10, 2, 30]; decoded [20, 4, 60]; encoded again, the kept one is 4 + 84.
    drift = Disentanglement(doubled).drift(plus_sum, features, torch.tensor([1]), donors)
    assert drift.tolist() == [(88 - 2) ** 2]


def test_an_encoder_that_keeps_tokens_apart_has_no_intervention_loss():
    features = Tokens(torch.randn(4, 5, 3), torch.ones(4, 5, dtype=bool))
    loss = Disentanglement(doubled)
    assert loss.intervention(lambda vectors, mask: vectors / 2, features).item() == 0
    assert loss.intervention(plus_sum, features).item() > 1


def test_kept_positions_are_real_and_donors_are_real_features_of_other_samples():
    torch.manual_seed(0)
    features = tokens(
        [[[1], [2], [-1]], [[3], [-1], [-1]], [[4], [5], [6]]], [[T, T, F], [T, F, F], [T, T, T]]
    )
    kept = torch.stack([draw_kept(features.mask) for _ in range(100)], 1)
    assert [set(row.tolist()) for row in kept] == [{0, 1}, {0}, {0, 1, 2}]
    donors = torch.cat([draw_donors(features) for _ in range(100)], 1)[..., 0]
    assert [set(row.tolist()) for row in donors] == [{3, 4, 5, 6}, {1, 2, 4, 5, 6}, {1, 2, 3}]


def test_equation_10_swaps_features_and_padding():
    first, second = tokens([[[1], [2], [3]]], [[T, T, F]]), tokens([[[4], [5], [6]]], [[T, F, T]])
    mixed = transformed(first, second, torch.tensor([[F, T, T]]))
    assert mixed.vectors.flatten().tolist() == [1, 0, 6] and mixed.mask.tolist() == [[T, F, T]]


def test_equation_13_is_the_mean_gradient_and_passes_none_on():
    features = torch.tensor([[[1.0, 2], [3, -5]]], requires_grad=True)
    weights = gradient_weights(features.square().sum((1, 2)), features)
    assert weights.tolist() == [[3, -2]] and not weights.requires_grad


@pytest.mark.parametrize(
    ("weights", "expected"),
    [
        ([1, 2, 3, 7], 8 / (1 + 8 + 27)),  # the squared distances are 1, 4 and 9
        ([1, -2, 3, 7], 8 / 36),
        ([4, -1, 0, 7], 4 / 8),  # taken with their signs, these would sum to zero
        ([0, 0, 0, 7], 1 / 3),
    ],
)
def test_equation_14(weights, expected):
    mask = [[T, T, T, F]]
    first, second = tokens([[[0], [0], [0], [9]]], mask), tokens([[[1], [2], [3], [-9]]], mask)
    share = replaced_share(first, second, torch.tensor([weights]).float(), torch.tensor([[F, T, F, T]]))
    assert share.item() == pytest.approx(expected)


def test_equations_11_12_and_15():
    features = tokens([[[0], [0]], [[1], [3]]])
    weights, replaced = torch.tensor([[1.0, 0], [5, 2]]), torch.tensor([[[T, F], [T, F]]])
    # The balanced weights are 3 and 1, so δ = 3 / (3 + 9). The outputs are 0 and 4, the mixtures' 1 and 3.
    phi = deviations(summed, features, summed(*features), weights, torch.tensor([1, 0]), replaced)
    assert phi.tolist() == [[0, 0]]
    phi = deviations(summed, features, summed(*features), weights * 0 + 1, torch.tensor([1, 0]), replaced)
    assert phi[0].tolist() == pytest.approx([(1 - 0.4) ** 2, (3 - 3.6) ** 2])  # now δ = 1 / 10


def test_each_round_replaces_as_many_again():
    torch.manual_seed(0)
    real = torch.arange(12) < torch.tensor([[12], [9], [3]])
    replaced = Equivariance(4).draw_replaced(real)
    assert replaced.sum(2).T.tolist() == [[3, 6, 9, 12], [2, 4, 6, 8], [0, 0, 0, 0]]
    assert (replaced[:-1] <= replaced[1:]).all() and not (replaced & ~real).any()
    with pytest.raises(InputError, match="at least one round"):
        Equivariance(0)


def test_one_round_estimates_the_mean_of_all():
    torch.manual_seed(0)
    features = Tokens(torch.randn(4000, 8, 2), torch.ones(4000, 8, dtype=bool))

    def fuse(vectors, mask):
        return vectors.amax(1)

    given = fuse, features, fuse(*features), torch.ones(4000, 8)
    assert Equivariance(4, one_round=True).phi(*given).shape == (1, 4000)
    torch.testing.assert_close(
        Equivariance(4, one_round=True)(*given), Equivariance(4)(*given), rtol=0.08, atol=0
    )


def test_equation_16():
    logits, credits = torch.tensor([[0.0, math.log(3)], [0, 0]]), torch.tensor([[0, 1], [0.3, 0]])
    assert answer_loss(logits, credits).item() == pytest.approx((3 * math.log(2) + math.log(4 / 3)) / 2)


def test_both_losses_train_an_encoder_that_is_not_ours():
    class Recurrent(nn.GRU):
        def forward(self, vectors, mask):
            return super().forward(vectors)[0]

    torch.manual_seed(0)
    encoder, reader = Recurrent(4, 4, batch_first=True), Recurrent(4, 4, batch_first=True)
    disentanglement = Disentanglement(Recurrent(4, 4, batch_first=True))
    embeddings = Tokens(torch.randn(16, 4, 4).tanh(), torch.ones(16, 4, dtype=bool))
    optimizer = torch.optim.Adam(nn.ModuleList([encoder, reader, disentanglement]).parameters(), 0.03)

    def fuse(vectors, mask):
        return reader(vectors, mask)[:, -1]

    history = []
    for _ in range(60):
        features = Tokens(encoder(*embeddings), embeddings.mask)
        outputs = fuse(*features)
        weights = gradient_weights(outputs[:, 0], features.vectors)
        losses = (
            disentanglement(encoder, embeddings, features.vectors),
            Equivariance()(fuse, features, outputs, weights),
        )
        optimizer.zero_grad()
        sum(losses).backward()
        optimizer.step()
        history.append([loss.item() for loss in losses])
    assert history[-1][0] < history[0][0] / 2 and history[-1][1] < history[0][1] / 2
