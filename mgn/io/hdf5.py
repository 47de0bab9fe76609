"""Reading an HDF5 file in a process of its own.

On a damaged file, the HDF5 library may crash, loop for ever, or take all memory. Only that process is
lost then. It reads the file from its standard input, and writes a `Header` and then blocks of rows, as
lines of JSON.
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

_ROWS = 1024  # in a block
_PATIENCE = 30  # seconds for a block
_MEMORY = 2**29  # bytes, beside the room for one chunk
_COMPRESSION = 100  # a chunk may be this many times as large as the file


class Dataset(msgspec.Struct):
    shape: tuple[int, ...]
    dtype: str  # NumPy's name, such as int32


class Header(msgspec.Struct):
    datasets: dict[str, Dataset]  # those that hold anything
    texts: dict[str, str]  # the file's attributes that are strings of fixed length


@contextmanager
def read_hdf5(file: BinaryIO, names: Iterable[str]) -> Iterator[tuple[Header, Iterator[dict[str, Any]]]]:
    """The header, and the rows of the datasets ``names``. Check that their lengths agree before iterating."""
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
        raise InputError(f"is damaged, or is no h5 file ({cause})")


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
    """Other systems do not enforce such a limit. There, only the time is limited."""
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
            # Unlike a timer of Python's, this one also ends a loop in native code.
            faulthandler.dump_traceback_later(_PATIENCE, exit=True, file=nowhere)
            message = next(messages, None)
            faulthandler.cancel_dump_traceback_later()
            if message is None:
                return
            sys.stdout.buffer.write(msgspec.json.encode(message) + b"\n")
            sys.stdout.buffer.flush()


if __name__ == "__main__":
    _main(sys.argv[1:])
