"""Running joblib's tasks on a Dask cluster. This module needs the extra ``dask``."""

import logging
import re
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError, Future, wait
from contextlib import contextmanager
from typing import Any

from distributed import Client, KilledWorker, Security
from distributed.utils import silence_logging_cmgr
from joblib import ParallelBackendBase, parallel_config

from mgn.io.parallel.calls import SharedFunction
from programs.errors import InputError

_ADDRESS = re.compile(r"((tcp|tls|wss?)://)?([\w.-]+|\[[\w:.%]+\]):\d{1,5}")
_NO_WORKER = "the Dask cluster has no worker; start one with `dask worker`, and repeat the call"
_LOST = "the Dask cluster lost its workers or its scheduler; see their logs, and repeat the call"


@contextmanager
def connected(address: str) -> Iterator[None]:
    """Make the cluster whose scheduler is at ``address`` joblib's backend."""
    _check_address(address)
    with silence_logging_cmgr(logging.CRITICAL):  # Dask would log a traceback beside each of our errors.
        try:
            client = Client(address, set_as_default=False)
        except OSError:
            advice = "check the address, and that `dask scheduler` runs there"
            raise ConnectionError(f"cannot reach a Dask scheduler at {address}; {advice}") from None
        with client, parallel_config(backend="dask", client=client):
            yield


def _check_address(address: str) -> None:
    """A `Client` that fails on its address takes a minute to close, so it is given only a sound one."""
    if not _ADDRESS.fullmatch(address):
        raise InputError(f"{address!r} is not a scheduler's address, such as tcp://host:8786")
    if address.startswith(("tls:", "wss:")) and not Security().get_connection_args("client")["ssl_context"]:
        raise InputError(f"{address} needs certificates; name them in Dask's setting distributed.comm.tls")


class ClusterBackend(ParallelBackendBase):
    """A joblib backend that wraps joblib's Dask backend.

    On its own, that backend waits forever for a task whose workers have died, and keeps reading new tasks
    while it waits for a slow one.
    """

    supports_return_generator = True

    def __init__(self, backend: Any) -> None:
        super().__init__(nesting_level=backend.nesting_level)
        self._backend, self._client = backend, backend.client
        self._function: Any = None  # Dask's future of the pickled function
        try:
            # joblib would do the work in this process if it counted only one worker.
            self._count = max(backend.effective_n_jobs(-1), 2)
        except TimeoutError:
            raise ChildProcessError(_NO_WORKER) from None

    def effective_n_jobs(self, n_jobs: int | None) -> int:
        return self._count

    def send(self, function: SharedFunction) -> Any:
        """Copy the function to every worker. Dask replaces the returned future in a task by its bytes."""
        self._function = self._client.scatter(function.dumps(), broadcast=True, hash=False)
        return self._function

    def start_call(self) -> None:
        self._backend.start_call()

    def stop_call(self) -> None:
        if self._client.status == "running":
            self._function.cancel()  # This also cancels the unfinished tasks, which depend on it.
        self._backend.stop_call()

    def retrieval_context(self) -> Any:
        return self._backend.retrieval_context()

    def submit(self, func: Any, callback: Callable[[], None]) -> tuple[Future, Callable[[], None]]:
        return self._backend.submit(func, callback=lambda _: None), callback

    def retrieve_result(self, job: tuple[Future, Callable[[], None]], timeout: float | None = None) -> Any:
        future, dispatch_next = job
        while not wait([future], timeout=0.5).done:
            if self._client.status != "running" or self._function.status != "finished":
                raise ChildProcessError(_LOST)
        try:
            result = self._backend.retrieve_result_callback(future.result())
        except (KilledWorker, CancelledError):
            raise ChildProcessError(_LOST) from None
        dispatch_next()  # A new task is read only as a result is used, which bounds the memory.
        return result
