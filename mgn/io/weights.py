"""Save and load a model's weights, and check them against the network that its config describes."""

import hashlib
import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import load_file, save
from torch import Tensor, nn
from torch.overrides import TorchFunctionMode

from programs.errors import InputError

_FACTORIES = {torch.empty, torch.zeros, torch.ones, torch.rand, torch.randn}
# Besides its weights, a network makes scratch tensors and tables that are not saved.
_SPARE_TENSORS, _SPARE_NUMBERS = 200, 2**22
# Training never gives a weight this large, but a flipped bit can. The product of a few would overflow.
_LARGEST_WEIGHT = 1e9
_CHECKSUM = "sha256"
_UNSAVED = ContextVar("unsaved", default=False)


class WeightsError(InputError):
    """The weights are damaged, or do not match the config."""


def weights_file(weights: dict[str, Tensor]) -> bytes:
    """Serialise weights as safetensors, with a checksum in the header."""
    return save(weights, {_CHECKSUM: _checksum(save(weights))})


def _checksum(content: bytes) -> str:
    """Hash the bytes after the safetensors header, whose length is in the first eight bytes."""
    return hashlib.sha256(memoryview(content)[8 + int.from_bytes(content[:8], "little") :]).hexdigest()


def read_tensors(path: Path) -> dict[str, Tensor]:
    """Read a safetensors file, and verify its checksum. Files of older releases or other tools have none."""
    if not path.is_file():
        raise WeightsError("is missing")
    try:
        with safe_open(path, "pt") as file:
            stored = (file.metadata() or {}).get(_CHECKSUM)
        if stored and stored != _checksum(path.read_bytes()):
            raise WeightsError("is damaged: its checksum does not match its contents")
        return load_file(path)
    except SafetensorError as error:
        raise WeightsError(f"damaged or cut short ({' '.join(str(error).split())[:200]})") from None


class SizeLimit(TorchFunctionMode):
    """Stops a network that is being built from allocating far more tensors or values than ``weights`` has.

    Building on the meta device would save the memory too, but not the time that a million layers take.
    """

    def __init__(self, weights: Mapping[str, Tensor]) -> None:
        super().__init__()
        self._tensors = 4 * len(weights) + _SPARE_TENSORS
        self._numbers = 4 * sum(tensor.numel() for tensor in weights.values()) + _SPARE_NUMBERS

    def __torch_function__(
        self, func: Callable[..., Any], types: Any, args: Sequence[Any] = (), kwargs: Any = None
    ) -> Any:
        if func in _FACTORIES and args and not _UNSAVED.get():
            shape = args[0] if isinstance(args[0], Sequence) else args
            self._tensors -= 1
            self._numbers -= math.prod(max(size, 1) for size in shape)
            if min((self._tensors, self._numbers, *shape)) < 0:
                raise WeightsError("is too small for the sizes in the config")
        return func(*args, **(kwargs or {}))


@contextmanager
def unsaved() -> Iterator[None]:
    """Suspend the `SizeLimit` while building a pretrained part whose weights are stored elsewhere."""
    token = _UNSAVED.set(True)
    try:
        yield
    finally:
        _UNSAVED.reset(token)


def fill(network: nn.Module, weights: Mapping[str, Tensor]) -> None:
    """Copy ``weights`` into ``network``. Floats may be of another precision."""
    needed = network.state_dict()
    for name in {**needed, **weights}:
        wanted, found = _form(needed.get(name)), _form(weights.get(name))
        if wanted != found:
            raise WeightsError(f"for {name[:100]!r} the config needs {wanted}, but the file has {found}")
    network.load_state_dict(weights)
    for name, tensor in needed.items():  # these share the network's memory
        if tensor.is_floating_point() and tensor.numel():
            lowest, highest = map(float, tensor.aminmax())
            floor = 0 if name.endswith("running_var") else -_LARGEST_WEIGHT
            if not floor <= lowest <= highest <= _LARGEST_WEIGHT:
                raise WeightsError(f"{name!r} holds NaN, infinite or impossible numbers")


def _form(tensor: Tensor | None) -> str:
    if tensor is None:
        return "nothing"
    kind = "float" if tensor.is_floating_point() else str(tensor.dtype).removeprefix("torch.")
    return f"{kind} {list(tensor.shape)}"
