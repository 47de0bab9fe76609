"""The default device, for callers who name none. This module does not import torch."""


class _Unchosen(str):
    """Marks a default device. Our small networks then use the CPU, and large hub models any GPU."""


DEFAULT_DEVICE: str = _Unchosen("cpu")


def for_large_model(device: str) -> str:
    return "auto" if isinstance(device, _Unchosen) else device
