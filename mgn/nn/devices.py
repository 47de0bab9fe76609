"""Selecting the device that a model runs on."""

import torch

from programs.errors import InputError

SUPPORTED = ("cpu", "cuda", "mps")  # by Lightning Fabric


def find_device(name: str) -> torch.device:
    """Resolve ``cpu``, ``cuda``, ``cuda:1``, ``mps``, or ``auto`` (the accelerator, if there is one)."""
    accelerator = torch.accelerator.current_accelerator(check_available=True)
    if name == "auto":
        return accelerator if accelerator and accelerator.type in SUPPORTED else torch.device("cpu")
    available = ["cpu"]
    if accelerator is not None:
        numbered = (f"{accelerator.type}:{index}" for index in range(torch.accelerator.device_count()))
        available += [accelerator.type, *numbered]
    if name not in available:
        raise InputError(f"there is no device {name!r} here; choose from auto, {', '.join(available)}")
    return torch.device(name)


def fastest_dtype(device: torch.device) -> torch.dtype:
    """Choose the dtype for a large pretrained model. A CPU with bfloat16 is three times as fast in it."""
    return torch.bfloat16 if device.type == "cpu" and torch.cpu._is_avx512_bf16_supported() else torch.float32
