"""Apply DEAL's two losses to another network, which is made of torch's own Transformer layers."""

import torch
from torch import nn

import mgn

WIDTH = 16


class Layer(nn.TransformerEncoderLayer):
    """A layer that takes vectors [batch, length, width] and a mask that is true at real tokens."""

    def __init__(self):
        super().__init__(WIDTH, 2, 32, dropout=0.0, batch_first=True)

    def forward(self, vectors, mask):
        return super().forward(vectors, src_key_padding_mask=~mask)


torch.manual_seed(0)
encoder, reader, head = Layer(), Layer(), nn.Linear(WIDTH, 1)
disentanglement, equivariance = mgn.Disentanglement(decoder=Layer()), mgn.Equivariance(rounds=4)
optimizer = torch.optim.Adam(nn.ModuleList([encoder, reader, head, disentanglement]).parameters(), 0.01)


def fuse(vectors, mask):
    return reader(vectors, mask).mean(1)


for step in range(61):
    embeddings = mgn.Tokens(torch.randn(32, 8, WIDTH), torch.ones(32, 8, dtype=torch.bool))
    truth = (embeddings.vectors[:, :, 0].sum(1) > 0).float()

    features = mgn.Tokens(encoder(*embeddings), embeddings.mask)
    outputs = fuse(*features)
    chance = head(outputs)[:, 0].sigmoid()
    weights = mgn.gradient_weights(torch.where(truth > 0, chance, 1 - chance), features.vectors)
    task = nn.functional.binary_cross_entropy(chance, truth)
    apart = disentanglement(encoder, embeddings, features.vectors)
    steady = equivariance(fuse, features, outputs, weights)

    optimizer.zero_grad()
    (task + 0.03 * apart + 0.1 * steady).backward()
    optimizer.step()
    if step % 20 == 0:
        print(f"step {step:2}: task {task:.3f}, disentanglement {apart:.3f}, equivariance {steady:.3f}")
