"""Sending a function and its arguments to a worker. The function holds a model, so it is sent once."""

import pickle
import threading
import uuid
import warnings
from collections.abc import Callable
from typing import Any

from joblib import wrap_non_picklable_objects

from mgn._version import __version__
from mgn.io.decoding import without_collection
from programs.errors import InputError

Warned = list[tuple[str, type[Warning]]]

# Neither a model's caches nor the recording of warnings is safe in two threads at once.
_LOCK = threading.RLock()
_received: dict[str, Callable[[Any], Any]] = {}  # the latest function that this worker was sent, by its key


class PickledArgument:
    """A value that travels as bytes, so that Dask's scheduler neither searches nor unpickles it."""

    __slots__ = ("_pickled", "_value")

    def __init__(self, value: Any, pickled: bytes | None = None) -> None:
        self._value, self._pickled = value, pickled

    def __reduce__(self) -> tuple[Any, ...]:
        with without_collection():
            return PickledArgument, (None, self._pickled or _dumps(self._value))

    def open(self) -> Any:
        return pickle.loads(self._pickled) if self._pickled else self._value


class SharedFunction:
    """A function that is pickled as a short key. Each worker gets the function itself from `dumps`."""

    def __init__(
        self, function: Callable[[Any], Any] | None, key: str | None = None, version: str = __version__
    ) -> None:
        self._function, self._key, self._version = function, key or uuid.uuid4().hex, version

    def __reduce__(self) -> tuple[Any, ...]:
        return SharedFunction, (None, self._key, self._version)

    def dumps(self) -> bytes:
        return _dumps(self._function)

    def receive(self, pickled: bytes | None) -> None:
        """Unpickle the function in a worker, unless that has been done already."""
        if self._version != __version__:
            raise InputError(f"a worker has mgn {__version__}; install mgn {self._version} on every worker")
        if self._key not in _received:
            if pickled is None:
                raise ChildProcessError("a worker was restarted and has lost the model; repeat the call")
            _received.clear()
            # The caller has already seen the warnings that the model's imports raise.
            with without_collection(), warnings.catch_warnings(action="ignore"):
                _received[self._key] = pickle.loads(pickled)

    def call(self, argument: PickledArgument, pickled: bytes | None) -> tuple[Any, Warned]:
        """Return the function's result and the warnings that it raised."""
        with _LOCK:
            if self._function is None:
                self.receive(pickled)
            function = self._function or _received[self._key]
            with without_collection(), warnings.catch_warnings(record=True) as caught:
                result = function(argument.open())
        return result, [(str(one.message), _built_in(one.category)) for one in caught]


def _dumps(value: Any) -> bytes:
    """Pickle a value, including any classes that a script or a notebook defines."""
    return pickle.dumps(wrap_non_picklable_objects(value, keep_wrapper=False))


def _built_in(category: type[Warning]) -> type[Warning]:
    """The nearest of Python's own categories, which any process can unpickle."""
    return next(base for base in category.__mro__ if base.__module__ == "builtins")
