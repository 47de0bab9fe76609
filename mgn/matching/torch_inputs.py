"""Recognising tensors and PyTorch Geometric's graphs by their methods.

Importing either library takes far longer than matching small graphs, and most callers use neither.
"""

from typing import Any, Protocol, runtime_checkable

import numpy as np
from scipy import sparse


@runtime_checkable
class TorchTensor(Protocol):
    """A ``torch.Tensor``."""

    def to_sparse_coo(self) -> Any: ...


@runtime_checkable
class PygData(Protocol):
    """A ``torch_geometric.data.Data``."""

    def to_heterogeneous(self) -> Any: ...


def is_tensor(value: object) -> bool:
    """The same as ``isinstance(value, TorchTensor)``, and fast enough to call for every label."""
    return hasattr(value, "to_sparse_coo")


def is_batch(value: object) -> bool:
    return hasattr(value, "to_data_list")


def is_hetero_data(value: object) -> bool:
    return hasattr(value, "to_homogeneous")


def dense_array(tensor: Any) -> np.ndarray:
    """The values of a tensor of any layout and device, in double precision."""
    return tensor.detach().cpu().to_dense().double().numpy()


def sparse_array(tensor: Any) -> sparse.coo_array:
    """The stored entries of a two-dimensional tensor of any layout and device, in double precision."""
    entries = tensor.detach().cpu().to_sparse_coo().coalesce()
    return sparse.coo_array((dense_array(entries.values()), entries.indices().numpy()), tuple(tensor.shape))
