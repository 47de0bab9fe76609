"""A cache that a model may hold and still be pickled or copied."""

from collections.abc import Callable
from functools import lru_cache, partial
from typing import Any, Self, TypeVar

T = TypeVar("T")


class Memo(partial[T]):
    """An LRU cache of the last ``size`` results of ``function``. A copy or a pickle starts empty.

    It derives from `partial` because that forwards a call several times faster than a ``__call__`` method.
    """

    _given: tuple[Callable[..., T], int]

    def __new__(cls, function: Callable[..., T], size: int) -> Self:
        memo = super().__new__(cls, lru_cache(size)(function))
        memo._given = function, size
        return memo

    def __reduce__(self) -> tuple[Any, ...]:
        return Memo, self._given
