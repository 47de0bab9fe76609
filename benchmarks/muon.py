"""Our Muon beside torch's, on the matrices of the default DEAL: python benchmarks/muon.py"""

import torch

import mgn
from mgn.experiments.timing import rate
from mgn.training.engine.muon import Muon

matrices = mgn.load("deal").network.encoders.hidden_matrices()
for matrix in matrices:
    matrix.grad = torch.randn_like(matrix)
print(f"{len(matrices)} matrices, {torch.get_num_threads()} threads")
for name, optimizer in {
    "ours": Muon(matrices, [torch.nn.Parameter(torch.zeros(1))], 1e-3, 0.05),
    "torch.optim.Muon": torch.optim.Muon(matrices, 1e-3, 0.05),
}.items():
    print(f"{name:<18}{1000 / rate(optimizer.step, 1):6.1f} ms a step")
