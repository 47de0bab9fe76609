"""A cache that a model may hold and still be pickled or copied."""

from collections.abc import Callable, Hashable
from functools import lru_cache
from typing import Any, Generic, TypeVar

T = TypeVar("T")


class Memo(Generic[T]):
    """An LRU cache of the last ``size`` results of ``function``. A copy or a pickle starts empty."""

    def __init__(self, function: Callable[..., T], size: int) -> None:
        self._given, self._cached = (function, size), lru_cache(size)(function)

    def __call__(self, *arguments: Hashable) -> T:
        return self._cached(*arguments)

    def __reduce__(self) -> tuple[Any, ...]:
        return Memo, self._given
