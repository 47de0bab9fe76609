"""The device of a caller who names none. Needs no torch."""


class _Unchosen(str):
    """Our own small networks stay on the CPU, but a large model from the hub then takes any GPU."""


DEFAULT_DEVICE: str = _Unchosen("cpu")


def for_large_model(device: str) -> str:
    return "auto" if isinstance(device, _Unchosen) else device
