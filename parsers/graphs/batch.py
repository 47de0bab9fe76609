"""Many graphs as one batch of PyTorch Geometric."""

import numpy as np
import torch
from torch import Tensor
from torch_geometric.data import Batch


def graph_batch(x: Tensor, arcs: list[np.ndarray], edge_attr: Tensor, sizes: np.ndarray) -> Batch:
    """Features that are already stacked need no `Batch.from_data_list`, which handles graphs one by one.

    Args:
        x, edge_attr: [nodes, width] and [edges, width], of one graph after another.
        arcs: for each graph, the sender and receiver of each edge [edges, 2].
        sizes: [graphs], their numbers of nodes.
    """
    ptr = np.concatenate([[0], sizes.cumsum()])
    edge_index = np.concatenate(arcs).T + np.repeat(ptr[:-1], [len(part) for part in arcs])
    return Batch(
        x=x,
        edge_index=torch.as_tensor(np.ascontiguousarray(edge_index), device=x.device),
        edge_attr=edge_attr,
        batch=torch.as_tensor(np.repeat(np.arange(len(sizes)), sizes), device=x.device),
        ptr=torch.as_tensor(ptr, device=x.device),
    )
