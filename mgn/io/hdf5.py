"""Read an HDF5 file in a subprocess.

On a damaged file, the HDF5 library may crash, hang, or exhaust the memory, and then only the subprocess is
lost. It reads the file from its standard input, and writes a `Header` and then blocks of rows as JSON Lines.
"""

import faulthandler
import os
import subprocess
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

import msgspec

from programs.errors import InputError

_ROWS = 1024  # per block
_PATIENCE = 30  # the timeout for one block, in seconds
_MEMORY = 2**29  # the memory limit in bytes, not counting the room for one chunk
_COMPRESSION = 100  # a chunk may be this many times as large as the file


class Dataset(msgspec.Struct):
    """The shape and type of one HDF5 dataset."""

    shape: tuple[int, ...]
    dtype: str  # NumPy's name, such as int32


class Header(msgspec.Struct):
    """A description of an HDF5 file, which the subprocess sends before the rows."""

    datasets: dict[str, Dataset]  # empty ones are left out
    texts: dict[str, str]  # the file's attributes that are strings of fixed length


@contextmanager
def read_hdf5(file: BinaryIO, names: Iterable[str]) -> Iterator[tuple[Header, Iterator[dict[str, Any]]]]:
    """Yield the header and the rows of the datasets ``names``. Check that their lengths agree first."""
    with subprocess.Popen(
        [sys.executable, "-P", "-m", __name__, *names],
        stdin=file,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        env=os.environ | {"PYTHONPATH": os.pathsep.join(map(str, sys.path)), "OPENBLAS_NUM_THREADS": "1"},
    ) as process:
        try:
            lines = _lines(process)
            yield msgspec.json.decode(next(lines), type=Header), _rows(lines)
        finally:
            process.kill()


def _lines(process: subprocess.Popen[bytes]) -> Iterator[bytes]:
    assert process.stdout and process.stderr
    yield from (line for line in process.stdout if line.endswith(b"\n"))
    said = process.stderr.read().decode(errors="replace").strip()
    if process.wait():
        cause = said.splitlines()[-1] if said else "HDF5 crashed or hung on it"
        raise InputError(f"is damaged, or is not an h5 file ({cause})")


def _rows(lines: Iterable[bytes]) -> Iterator[dict[str, Any]]:
    for line in lines:
        block = msgspec.json.decode(line)
        for values in zip(*block.values(), strict=True):
            yield dict(zip(block, values, strict=True))


def _messages(file: BinaryIO, names: Sequence[str]) -> Iterator[object]:
    import h5py

    with h5py.File(file) as root:
        datasets = {name: root[name] for name in names if name in root}
        datasets = {name: found for name, found in datasets.items() if getattr(found, "size", 0)}
        # HDF5 can loop for ever on a damaged string of variable length.
        fixed = [name for name in root.attrs if root.attrs.get_id(name).dtype.kind == "S"]
        yield Header(
            {name: Dataset(found.shape, found.dtype.name) for name, found in datasets.items()},
            {str(name): bytes(root.attrs[name]).decode(errors="replace") for name in fixed},
        )
        for start in range(0, max(map(len, datasets.values()), default=0), _ROWS):
            yield {name: found[start : start + _ROWS].tolist() for name, found in datasets.items()}


def _limit_memory(file_size: int) -> None:
    """Limit this process's memory on Linux. Other systems do not enforce the limit."""
    if sys.platform == "linux":
        import resource

        _, hard = resource.getrlimit(resource.RLIMIT_DATA)
        wanted = _MEMORY + _COMPRESSION * file_size
        if hard == resource.RLIM_INFINITY or wanted < hard:
            resource.setrlimit(resource.RLIMIT_DATA, (wanted, hard))


def _main(names: Sequence[str]) -> None:
    _limit_memory(os.fstat(sys.stdin.fileno()).st_size)
    messages = _messages(sys.stdin.buffer, names)
    with Path(os.devnull).open("w") as nowhere:
        while True:
            # Unlike a Python timer, this one also interrupts a loop in native code.
            faulthandler.dump_traceback_later(_PATIENCE, exit=True, file=nowhere)
            message = next(messages, None)
            faulthandler.cancel_dump_traceback_later()
            if message is None:
                return
            sys.stdout.buffer.write(msgspec.json.encode(message) + b"\n")
            sys.stdout.buffer.flush()


if __name__ == "__main__":
    _main(sys.argv[1:])
