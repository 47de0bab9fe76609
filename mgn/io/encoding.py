"""Write records as a JSON document, JSON Lines or a table, plain or gzipped."""

import csv
import gzip
import io
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from io import BufferedIOBase
from pathlib import Path

import msgspec

from mgn.io.output import PathLike, atomic_path
from programs.errors import InputError

LINES_SUFFIXES = (".jsonl", ".ndjson")
TABLE_SEPARATORS = {".csv": ",", ".tsv": "\t"}
# Text that a spreadsheet would run as a formula. Leading apostrophes match too, so escaping is reversible.
_FORMULA = re.compile(r"'*\s*(?![-+]\d+([.,]\d+)?([eE][-+]?\d+)?\Z)[-+=@]")

# The hook converts NumPy's numbers and arrays.
_encode = msgspec.json.Encoder(enc_hook=lambda value: value.tolist()).encode


def format_suffix(path: PathLike) -> str:
    """Return the extension that gives a file's format: ``.json`` for both ``a.json`` and ``a.JSON.gz``."""
    return Path(Path(path).name.lower().removesuffix(".gz")).suffix


@contextmanager
def open_output(path: PathLike, inputs: Iterable[PathLike | None] = ()) -> Iterator[BufferedIOBase]:
    """Open a file for atomic writing, gzipped if its name ends in ``.gz``."""
    with atomic_path(path, inputs) as draft, draft.open("wb") as file:
        if draft.suffix.lower() == ".gz":
            with gzip.GzipFile(fileobj=file, mode="wb", compresslevel=6, mtime=0) as packed:
                yield packed
        else:
            yield file


def json_line(record: object) -> bytes:
    return _encode(record) + b"\n"


def record_writer(
    file: BufferedIOBase, path: PathLike, columns: Sequence[str]
) -> Callable[[Mapping], object]:
    """Return a function that writes a record: as a row if ``path`` is .csv or .tsv, or else as JSON."""
    separator = TABLE_SEPARATORS.get(format_suffix(path))
    if separator is None:
        return lambda record: file.write(json_line(record))
    file.write(table_row(columns, separator).encode())
    return lambda record: file.write(table_row(map(record.get, columns), separator).encode())


def refuse_table(path: PathLike) -> None:
    if format_suffix(path) in TABLE_SEPARATORS:
        raise InputError(f"{path}: this is written as JSON, not as a table; name it .json")


def table_row(cells: Iterable[object], separator: str) -> str:
    """Format a table row, escaping spreadsheet formulas with an apostrophe. Numbers such as "-1" are kept."""
    texts = (_encode(cell).decode() if isinstance(cell, list | tuple | dict) else cell for cell in cells)
    safe = [f"'{text}" if isinstance(text, str) and _FORMULA.match(text) else text for text in texts]
    like_comment = str(safe[0]).lstrip().startswith(("#", "%"))
    row = io.StringIO()
    csv.writer(
        row, delimiter=separator, quoting=csv.QUOTE_ALL if like_comment else csv.QUOTE_MINIMAL
    ).writerow(safe)
    return row.getvalue().removesuffix("\r\n") + "\n"


def unescaped(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell


def write_records(
    path: PathLike,
    key: str,
    records: Iterable[object],
    info: Mapping[str, object] | None = None,
    inputs: Iterable[PathLike | None] = (),
) -> int:
    """Write ``{"info": info, key: records}``, or JSON Lines by extension, and return the record count."""
    refuse_table(path)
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
