"""From records to a file: a JSON document or JSON Lines, plain or gzipped."""

import gzip
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from io import BufferedIOBase
from pathlib import Path

import msgspec

from mgn.io.output import PathLike, atomic_path

LINES_SUFFIXES = (".jsonl", ".ndjson")

# The hook takes numpy's numbers and arrays.
_encode = msgspec.json.Encoder(enc_hook=lambda value: value.tolist()).encode


def format_suffix(path: PathLike) -> str:
    """``.json`` for both ``a.json`` and ``a.JSON.gz``."""
    return Path(Path(path).name.lower().removesuffix(".gz")).suffix


@contextmanager
def open_output(path: PathLike, inputs: Iterable[PathLike | None] = ()) -> Iterator[BufferedIOBase]:
    """A file that appears whole or not at all, gzipped if its name ends in ``.gz``."""
    with atomic_path(path, inputs) as draft, draft.open("wb") as file:
        if draft.suffix.lower() == ".gz":
            with gzip.GzipFile(fileobj=file, mode="wb", compresslevel=6, mtime=0) as packed:
                yield packed
        else:
            yield file


def json_line(record: object) -> bytes:
    return _encode(record) + b"\n"


def write_records(
    path: PathLike,
    key: str,
    records: Iterable[object],
    info: Mapping[str, object] | None = None,
    inputs: Iterable[PathLike | None] = (),
) -> int:
    """Write ``{"info": info, key: records}``, or JSON Lines if the name says so. Returns their number."""
    in_lines = format_suffix(path) in LINES_SUFFIXES
    count = 0
    with open_output(path, inputs) as file:
        if not in_lines:
            file.write(b'{"info":%b,%b:[\n' % (_encode(info or {}), _encode(key)))
        for count, record in enumerate(records, 1):
            file.write(json_line(record) if in_lines or count == 1 else b"," + json_line(record))
        if not in_lines:
            file.write(b"]}\n")
    return count
