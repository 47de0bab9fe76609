"""Helpers for compiling functions with numba."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numba import njit


def compiled(**options: Any) -> Callable[[Any], Any]:
    """Return `njit` with an on-disk cache, or without one if no writable folder can hold it."""

    def decorate(function: Any) -> Any:
        try:
            return njit(cache=True, **options)(function)
        except RuntimeError:
            return njit(**options)(function)

    return decorate


@compiled()
def copy_into(target: np.ndarray, values: np.ndarray) -> None:
    """Do ``target[:] = values``, for which numba would spend seconds compiling an error message.

    Editing this function does not invalidate the numba caches of its callers in other files.
    """
    for place in range(len(values)):
        target[place] = values[place]
