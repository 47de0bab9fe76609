"""From a file to its records: a JSON document, JSON Lines or a table, plain or compressed."""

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

# A record's place in its file ("line 3"), and the record: JSON that is still to be decoded, or a table's row.
Placed = tuple[str, msgspec.Raw | str | dict[str, Any]]

_Part = list[msgspec.Raw] | dict[str, Any] | str | int | float | bool | None  # of a document

_STRING_OR_NAN = re.compile(rb'("[^"\\]*+(?:\\.[^"\\]*+)*+"?)|NaN|-?Infinity')
_UNPACKERS = re.compile("gzip|zlib|lzma|zstd")
_FIRST_LINE = 2**24  # characters; a longer first line is a whole document


@contextmanager
def open_text(path: PathLike) -> Iterator[TextIO]:
    """The file as text. What goes wrong while it is read becomes an `InputError` that names it."""
    with Path(path).open("rb", buffering=0) as file:
        file.name = ""  # so that xopen goes by the content: browsers unpack a download, and keep its name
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
    """xopen chooses among several libraries, each with its own error. That of bzip2 is a bare `OSError`."""
    is_bare = type(error) is OSError and error.errno is None
    return is_bare or isinstance(error, EOFError) or bool(_UNPACKERS.search(type(error).__module__))


@contextmanager
def without_collection() -> Iterator[None]:
    """Pause the cycle collector, which would walk millions of new records again and again for nothing."""
    enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if enabled:
            gc.enable()


@contextmanager
def long_lived(build: Callable[[], R]) -> Iterator[R]:
    """Yield what ``build`` makes, such as a model or a file's scenes, and hide it from the cycle collector.

    Walking so many objects, none of which is garbage before the block ends, would take up to a second.
    """
    with without_collection():
        built = build()
        gc.freeze()
    try:
        yield built
    finally:
        gc.unfreeze()


class Id:
    """A key of a JSON object. No two are equal, so that a key which occurs twice is not lost."""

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
    """Python writes NaN and Infinity, which JSON lacks. They are read as null."""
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
    """The values of a JSON object whose keys are the ids of ``what``."""
    return by_id(decode_json(data, dict[Id, msgspec.Raw]).items(), what)


def is_table(text: TextIO, path: PathLike) -> bool:
    """Whether the file is neither named like JSON nor starts like it."""
    start = text.read(4096).lstrip()
    text.seek(0)
    return format_suffix(path) not in (".json", *LINES_SUFFIXES) and not start.startswith(("{", "["))


def json_records(text: TextIO, path: PathLike, key: str) -> tuple[str | None, Iterator[Placed]]:
    """The split that the file's ``info`` names, and its records.

    It holds ``{key: [...]}``, a bare list, a lone record, or JSON Lines, which is read as it is asked for.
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

    A record as a program wrote it takes one step. One with other fields, names in other letter
    case, blanks, or numbers as text is tidied first.
    """

    def __init__(self, struct: type[T]) -> None:
        self._struct = struct
        self._decode = msgspec.json.Decoder(struct).decode

    def decode(self, record: msgspec.Raw | str | dict[str, Any], place: str) -> T:
        return self.decode_all(record, place)[0]

    def decode_all(self, record: msgspec.Raw | str | dict[str, Any], place: str) -> tuple[T, dict[str, str]]:
        """The struct, and as text the record's other words and whole numbers."""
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
    """A word or a whole number, as text. pandas writes 7 as 7.0."""
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return str(value) if isinstance(value, str | int) else None


def decode_record(record: Any, schema: type[R], place: str) -> R:
    try:
        return decode_json(record, schema, strict=False)
    except msgspec.DecodeError as error:
        raise InputError(f"{place}: {error}") from None


def named_fields(record: msgspec.Raw | str | dict[str, Any], place: str) -> dict[str, Any]:
    """All of a record's fields, blank ones too, under their names as programs spell them."""
    fields = record if isinstance(record, dict) else decode_record(record, dict[str, Any], place)
    return {field_name(name): value for name, value in fields.items()}


def tidy(record: dict[str, Any]) -> dict[str, Any]:
    """The fields that hold something, under their names as programs spell them."""
    return {field_name(name): value for name, value in record.items() if value not in (None, "")}


@lru_cache(maxsize=1024)
def field_name(name: str) -> str:
    """``Image Filename`` and ``imageFilename`` as ``image_filename``."""
    return re.sub(r"[\W_]+|(?<=[a-z])(?=[A-Z])", "_", name).strip("_").lower()
