"""The compiled loop's instruction set. Importing this module does not need numba."""

from collections.abc import Callable
from typing import Any, NamedTuple

(
    FILTER,  # keeps the objects of a set that are in the scene's column
    SCENE,
    UNIQUE,
    LOOK_UP,  # gives what the object's column holds
    COUNT,
    EXIST,
    UNION,
    INTERSECT,
    EQUAL,
    LESS_THAN,
    GREATER_THAN,
    NO_KERNEL,
) = range(12)


class Kernel(NamedTuple):
    """How the compiled loop runs an operation.

    Args:
        column: for FILTER and LOOK_UP. Called with the `PackedScenes` and the function, it gives a bit mask
            for each scene, or a bit mask or an answer code for each object.
    """

    instruction: int
    column: Callable[..., Any] | None = None
