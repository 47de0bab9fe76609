"""numba's compiler, with its cache wherever one can be kept."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numba import njit


def compiled(**options: Any) -> Callable[[Any], Any]:
    """`njit`. A read-only install with no writable home has no place for a cache, and compiles each time."""

    def decorate(function: Any) -> Any:
        try:
            return njit(cache=True, **options)(function)
        except RuntimeError:
            return njit(**options)(function)

    return decorate


@compiled()
def copy_into(target: np.ndarray, values: np.ndarray) -> None:
    """``target[:] = values``, for which numba spends seconds on compiling an error message.

    The caches of its callers in other files do not notice a change here.
    """
    for place in range(len(values)):
        target[place] = values[place]
