"""The rows of a CSV or TSV file, as people save them."""

import csv
import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from itertools import islice
from typing import TextIO

from mgn.io.decoding import Placed, field_name
from mgn.io.encoding import unescaped
from mgn.io.image_names import IMAGE_NAME
from programs.errors import InputError

_SEPARATORS = "\t,;|"
_TITLE_ROWS = 50
_THOUSANDS = re.compile(r"\d{1,3}\.000")
_END_OF_QUESTION = re.compile(r"\w.*\?")
_OTHER_NAMES = {
    **dict.fromkeys(("image", "filename", "file_name", "image_file", "image_file_name"), "image_filename"),
    "image_id": "image_index",
    "questions": "question",
    "answers": "answer",
}


def table_records(text: TextIO, required: Sequence[str], default: Sequence[str]) -> Iterator[Placed]:
    """Each row under the header, which is the first row with one of the columns ``required``.

    A table without a header starts with an image's name, and has the columns ``default``.
    """
    separator, header_line, header = _layout(text, required, default)
    names = [name for name in header if name]
    if repeated := [name for name, times in Counter(names).items() if times > 1]:
        raise InputError(f"line {header_line}: the column {repeated[0]!r} occurs twice")
    for line, cells in _rows(text, separator, strict=True):
        if line <= header_line or _names(cells) == header:
            continue
        remedy = f"put text that holds {separator!r} in double quotes"
        if any(cells[len(header) :]):
            raise InputError(
                f"line {line}: has {len(cells)} cells for the columns {', '.join(names)}; {remedy}"
            )
        row = dict(zip(header, map(unescaped, cells), strict=False))
        if row.get("question", "?")[-1:].isalnum() and _END_OF_QUESTION.fullmatch(row.get("answer", "")):
            raise InputError(f"line {line}: the question runs on into the answer's column; {remedy}")
        for name in ("image_index", "question_index"):
            if _THOUSANDS.fullmatch(row.get(name, "")):
                raise InputError(f"line {line}: the {name} {row[name]} may mean thousands; write digits only")
        if "confidence" in row:
            row["confidence"] = row["confidence"].replace(",", ".")
        yield f"line {line}", row


def _layout(text: TextIO, required: Sequence[str], default: Sequence[str]) -> tuple[str, int, list[str]]:
    """The separator, the header's line, and the columns' names without the empty ones at the end."""
    found = []
    for separator in _SEPARATORS:
        filled = 0  # cells of the row before: several are a header that lacks the column, and no title
        for line, cells in islice(_rows(text, separator, strict=False), _TITLE_ROWS):
            if set(required) & set(header := _names(cells)):
                found.append((separator, line, header))
            elif len(cells) > 1 and IMAGE_NAME.fullmatch(cells[0]):
                if filled < 2:
                    found.append((separator, line - 1, list(default[: len(cells)])))
                break
            filled = sum(map(bool, cells))
    if not found:
        raise InputError(
            f"is neither JSON nor a table with the column {required[-1]!r}; "
            f"a table's header reads {','.join(default)}"
        )
    # A title of one word is not the header if a wider row can be.
    return min(found, key=lambda layout: (len(layout[2]) == 1, layout[1]))


def _rows(text: TextIO, separator: str, strict: bool) -> Iterator[tuple[int, list[str]]]:
    """The rows that hold anything, each with its first line."""
    text.seek(0)
    reader = csv.reader(text, delimiter=separator, skipinitialspace=True, strict=strict)
    line = 1
    try:
        for row in reader:
            cells = [cell.strip() for cell in row]
            if any(cells):
                yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        if strict:
            raise InputError(f"line {line}: {error}; check its double quotes") from None


def _names(cells: Collection[str]) -> list[str]:
    names = [_OTHER_NAMES.get(name, name) for name in map(field_name, cells)]
    while names and not names[-1]:
        names.pop()
    return names
