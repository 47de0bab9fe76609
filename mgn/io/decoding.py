"""Decode the records of a JSON document, JSON Lines or a table, plain or compressed."""

import gc
import io
import json
import re
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager
from functools import lru_cache, partial
from pathlib import Path
from typing import Any, Generic, TextIO, TypeVar

import msgspec
from xopen import xopen

from mgn.io.encoding import LINES_SUFFIXES, format_suffix
from mgn.io.file_kinds import HEAD_BYTES, refuse_other_kinds
from mgn.io.output import PathLike
from programs.errors import InputError

T = TypeVar("T", bound=msgspec.Struct)
R = TypeVar("R")

# A record's location in its file ("line 3"), and the record itself: undecoded JSON, or a table row.
Placed = tuple[str, msgspec.Raw | str | dict[str, Any]]

_Part = list[msgspec.Raw] | dict[str, Any] | str | int | float | bool | None  # a document's top-level value

_STRING_OR_NAN = re.compile(rb'("[^"\\]*+(?:\\.[^"\\]*+)*+"?)|NaN|-?Infinity')
_UNPACKERS = re.compile("gzip|zlib|lzma|zstd")
_FIRST_LINE = 2**24  # characters; a longer first line is a whole document


@contextmanager
def open_text(path: PathLike) -> Iterator[TextIO]:
    """Open a plain or compressed file as text. Decoding errors become an `InputError` that names the file."""
    with Path(path).open("rb", buffering=0) as file:
        file.name = ""  # xopen must go by the content, as browsers unpack a download but keep its name
        rewindable: Any = io.BufferedReader(file if file.seekable() else io.BytesIO(file.read()))
        try:
            stream: Any = xopen(rewindable, "rb", threads=0)
            head = stream.peek(HEAD_BYTES)[:HEAD_BYTES]
            refuse_other_kinds(head)
            yield io.TextIOWrapper(stream, json.detect_encoding(head[:4]), newline="")
        except UnicodeError:
            raise InputError(
                f"{path}: is not UTF-8 or UTF-16 text; save it as UTF-8 (in Excel, as CSV UTF-8)"
            ) from None
        except msgspec.DecodeError as error:
            cause = "is not JSON; give JSON here" if str(error).endswith("(byte 0)") else error
            raise InputError(f"{path}: {cause}") from None
        except RecursionError:
            raise InputError(f"{path}: the JSON is nested too deeply") from None
        except InputError as error:  # it may quote the file
            raise InputError(f"{path}: {' '.join(str(error).splitlines())}") from None
        except Exception as error:
            if not _is_from_unpacking(error):
                raise
            raise InputError(f"{path}: the compressed file is damaged or cut short ({error})") from None


def _is_from_unpacking(error: Exception) -> bool:
    """Recognise a decompression error. Each of xopen's backends has its own; bzip2's is a bare `OSError`."""
    is_bare = type(error) is OSError and error.errno is None
    return is_bare or isinstance(error, EOFError) or bool(_UNPACKERS.search(type(error).__module__))


@contextmanager
def without_collection() -> Iterator[None]:
    """Pause the garbage collector, which would otherwise scan millions of new records repeatedly."""
    enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if enabled:
            gc.enable()


@contextmanager
def long_lived(build: Callable[[], R]) -> Iterator[R]:
    """Yield the result of ``build``, such as a model or scenes, and hide it from the garbage collector.

    None of those objects is garbage before the block ends, and scanning them would take up to a second.
    """
    with without_collection():
        built = build()
        gc.freeze()
    try:
        yield built
    finally:
        gc.unfreeze()


class Id:
    """A JSON object key that is compared by identity, so that duplicate keys survive decoding."""

    __slots__ = ("text",)

    def __init__(self, text: str) -> None:
        self.text = text


def by_id(entries: Collection[tuple[Id, R]], what: str) -> dict[str, R]:
    found = {key.text: entry for key, entry in entries}
    if len(found) < len(entries):
        check_distinct((key.text for key, _ in entries), what)
    return found


def check_distinct(ids: Iterable[str], what: str) -> None:
    seen = set()
    for key in ids:
        if key in seen:
            raise InputError(f"two {what} have the id {key[:60]!r}")
        seen.add(key)


def decode_json(data: Any, schema: Any = Any, strict: bool = True) -> Any:
    """Decode JSON. NaN and Infinity, which Python writes although JSON lacks them, are read as null."""
    decode = partial(msgspec.json.decode, type=schema, strict=strict, dec_hook=lambda _, text: Id(text))
    try:
        return decode(data)
    except msgspec.ValidationError:
        raise
    except msgspec.DecodeError:
        raw = data.encode() if isinstance(data, str) else bytes(data)
        if b"NaN" not in raw and b"Infinity" not in raw:
            raise
    return decode(_STRING_OR_NAN.sub(lambda found: found[1] or b"null", raw))


def decode_by_id(data: Any, what: str) -> dict[str, msgspec.Raw]:
    """Decode a JSON object whose keys are the ids of ``what``, and reject duplicate ids."""
    return by_id(decode_json(data, dict[Id, msgspec.Raw]).items(), what)


def is_table(text: TextIO, path: PathLike) -> bool:
    """Return whether the file has neither a JSON extension nor JSON's first character."""
    start = text.read(4096).lstrip()
    text.seek(0)
    return format_suffix(path) not in (".json", *LINES_SUFFIXES) and not start.startswith(("{", "["))


def json_records(text: TextIO, path: PathLike, key: str) -> tuple[str | None, Iterator[Placed]]:
    """Return the split that the file's ``info`` names, and an iterator over its records.

    The file holds ``{key: [...]}``, a bare list, a single record, or JSON Lines, which is read lazily.
    """
    while (first := text.readline(_FIRST_LINE)).isspace():
        pass
    if not first:
        raise InputError("the file is empty")
    text.seek(0)
    try:
        in_lines = key not in map(field_name, decode_json(first, dict[str, msgspec.Raw]))
    except msgspec.DecodeError:
        named = format_suffix(path) in LINES_SUFFIXES
        in_lines = named and len(first) < _FIRST_LINE and not first.lstrip().startswith("[")
    if in_lines:
        return None, ((f"line {number}", line) for number, line in enumerate(text, 1) if not line.isspace())

    # UTF-8 goes to the decoder as it is: a decoded copy of CLEVR's train file would cost 700 MB more.
    data = text.buffer.read() if text.encoding == "utf-8" else text.read().encode()
    document = decode_json(data, list[msgspec.Raw] | dict[str, _Part])
    parts = {key: document} if isinstance(document, list) else {field_name(n): p for n, p in document.items()}
    info, listed = parts.get("info"), parts.get(key, [msgspec.Raw(data)])
    if not isinstance(listed, list):
        raise InputError(f"{key!r} must be a list")
    split = tidy(info).get("split") if isinstance(info, dict) else None
    records = ((f"record {number}", record) for number, record in enumerate(listed))
    return split if isinstance(split, str) else None, records


class Schema(Generic[T]):
    """Decodes records to a struct whose fields all have defaults, and which forbids unknown fields.

    A well-formed record is decoded in one step. One with extra fields, other letter case, blanks, or numbers
    as text is normalised first.
    """

    def __init__(self, struct: type[T]) -> None:
        self._struct = struct
        self._decode = msgspec.json.Decoder(struct).decode

    def decode(self, record: msgspec.Raw | str | dict[str, Any], place: str) -> T:
        return self.decode_all(record, place)[0]

    def decode_all(self, record: msgspec.Raw | str | dict[str, Any], place: str) -> tuple[T, dict[str, str]]:
        """Return the struct, and the record's other string and integer fields as text."""
        if not isinstance(record, dict):
            try:
                return self._decode(record), {}
            except msgspec.DecodeError:
                record = named_fields(record, place)
        others = tidy(record)
        fields = {name: others.pop(name) for name in self._struct.__struct_fields__ if name in others}
        try:
            struct = msgspec.convert(fields, self._struct, strict=False)
        except msgspec.ValidationError as error:
            raise InputError(f"{place}: {error}") from None
        texts = {name: id_text(value) for name, value in others.items()}
        return struct, {name: text for name, text in texts.items() if text is not None}


def id_text(value: object) -> str | None:
    """Return a string or a whole number as text, or else None. pandas writes 7 as 7.0."""
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return str(value) if isinstance(value, str | int) else None


def decode_record(record: Any, schema: type[R], place: str) -> R:
    try:
        return decode_json(record, schema, strict=False)
    except msgspec.DecodeError as error:
        raise InputError(f"{place}: {error}") from None


def named_fields(record: msgspec.Raw | str | dict[str, Any], place: str) -> dict[str, Any]:
    """Return all of a record's fields, including blank ones, with their names in snake case."""
    fields = record if isinstance(record, dict) else decode_record(record, dict[str, Any], place)
    return {field_name(name): value for name, value in fields.items()}


def tidy(record: dict[str, Any]) -> dict[str, Any]:
    """Return a record's non-blank fields, with their names in snake case."""
    return {field_name(name): value for name, value in record.items() if value not in (None, "")}


@lru_cache(maxsize=1024)
def field_name(name: str) -> str:
    """Convert a name such as ``Image Filename`` or ``imageFilename`` to ``image_filename``."""
    return re.sub(r"[\W_]+|(?<=[a-z])(?=[A-Z])", "_", name).strip("_").lower()
