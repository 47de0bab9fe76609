"""Reading tables as people and spreadsheets save them. CleverCSV detects the separator."""

import csv
import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from itertools import chain, islice, takewhile
from operator import itemgetter
from typing import TextIO
from unicodedata import normalize

from mgn.io.decoding import Placed, field_name
from mgn.io.encoding import unescaped
from mgn.io.image_names import IMAGE_NAME
from programs.errors import InputError

Row = tuple[int, list[str]]  # its first line's number, and its cells

TITLE_ROWS = 50  # the most rows that may come before a header
_FENCE = "```"  # around a table that was copied from Markdown
_SAMPLE_WIDTH = 400  # characters of a line
_NUMBERS = re.compile(r"[-+]?\d+([.,]\d+)?(\s+[-+]?\d+([.,]\d+)?)+")
_SPACED = re.compile(r"\S+ ")
_TAG = re.compile(r"#(\w+|\d[^,;|\t]*)[,;|\t]|#\w+ +#\w")  # "#ai,#ml", "#1 Hospital,Lab", "#ai #ml"
_THOUSANDS = re.compile(r"\d{1,3}\.000")
_THOUSANDS_OR_DECIMAL = re.compile(r"[1-9]\d{0,2}[,.]\d{3}")
_END_OF_QUESTION = re.compile(r"\w.*\?")
_OTHER_NAMES = {
    **dict.fromkeys(("image", "filename", "file_name", "image_file", "image_file_name"), "image_filename"),
    "questions": "question",
    "answers": "answer",
}


class Table:
    """An iterable of the non-empty rows of a delimited text file, without trailing empty cells.

    Args:
        plain: whether it may be plain text, as edge lists are: with spaces between cells, and comments.
    """

    def __init__(self, text: TextIO, plain: bool = False) -> None:
        self._text, self._plain = text, plain
        lines = [line.strip() for line in islice(filter(str.strip, text), 4 * TITLE_ROWS)]
        lines = [line for line in lines if not line.startswith(_FENCE)]
        self.comments = list(takewhile(self._is_comment, lines))  # those above the first row
        rows = [line for line in lines if not self._is_comment(line)][: 2 * TITLE_ROWS]
        self.separator = _separator([line[:_SAMPLE_WIDTH] for line in rows], plain)
        self._has_quotes = any('"' in line for line in rows)

    def __iter__(self) -> Iterator[Row]:
        start = 0  # the line on which the row at hand starts, or 0 between rows
        is_first = True

        def lines() -> Iterator[str]:
            nonlocal start
            for number, line in enumerate(self._text, 1):
                if not start:
                    if self._is_comment(line.lstrip()) and (is_first or not self._is_row(line)):
                        continue
                    start = number
                yield line.replace("\t", " ").strip() + "\n" if self.separator == " " else line
            if start:
                raise csv.Error("a quoted cell does not end")

        self._text.seek(0)
        try:
            for row in csv.reader(lines(), delimiter=self.separator, skipinitialspace=True):
                cells = list(map(cell_text, row))
                while cells and not cells[-1]:
                    cells.pop()
                if cells and not cells[0].startswith(_FENCE):
                    yield start, cells
                    is_first = False
                start = 0
        except csv.Error as error:
            raise InputError(f"line {start}: {error}; check its double quotes") from None

    def columns(self, places: tuple[int, int], after_line: int) -> Iterator[str]:
        """Yield two cells of each row in turn. This fast, rough reader stops at the first malformed row."""
        self._text.seek(0)
        lines = (line for line in islice(self._text, after_line, None) if line[0] not in "#%\r\n")
        rows = (
            map(str.split, lines)
            if self.separator == " " and not self._has_quotes
            else csv.reader(lines, delimiter=self.separator, skipinitialspace=True)
        )
        with suppress(IndexError, csv.Error):
            yield from map(str.strip, chain.from_iterable(map(itemgetter(*places), filter(None, rows))))

    def _is_comment(self, line: str) -> bool:
        return self._plain and line.startswith(("#", "%")) and not _TAG.match(line)

    def _is_row(self, line: str) -> bool:
        """Whether a comment-like line is data: "#East Wing,Lab" is, and "# seen, once" is not."""
        return self.separator != " " and self.separator in line and line.lstrip()[1:2] not in " #%"


def cell_text(cell: str) -> str:
    """Strip a cell's padding, undo its escaping and normalise it to NFC."""
    return normalize("NFC", unescaped(cell.strip().strip("\0")))


def number(cell: str) -> float | None:
    """Parse a number with a decimal point or a decimal comma, or return None."""
    try:
        return None if "_" in cell else float(normalize("NFKC", cell).replace(",", "."))
    except ValueError:
        return None


def check_decimal_signs(cells: Sequence[tuple[int, str]]) -> None:
    """Reject ambiguous numbers such as 1,200 or 1.200 if any number has a comma. Cells are (line, text)."""
    if any("," in cell and number(cell) is not None for _, cell in cells):
        for line, cell in cells:
            if _THOUSANDS_OR_DECIMAL.fullmatch(cell):
                raise InputError(
                    f"line {line}: the separator in {cell} may mark thousands; write decimals with a point"
                )


def are_serial(names: Sequence[str | None]) -> bool:
    """Whether the names are consecutive row numbers from 0 or from 1."""
    return any(list(names) == [str(place + start) for place in range(len(names))] for start in (0, 1))


def not_used(columns: Collection[str]) -> str:
    """Format the unused columns as a suffix for a command's summary of what it read."""
    return f"; not used: {', '.join(map(repr, columns))}" if columns else ""


def _separator(lines: list[str], plain: bool) -> str:
    # CleverCSV leans to commas, also in "1 2 0,5" and between tabs.
    if plain and any(map(_SPACED.match, lines)) and all(map(_NUMBERS.fullmatch, lines)):
        return " "
    if all("\t" in line for line in lines):
        return "\t"
    sample, candidates = "\n".join(lines).replace("\0", ""), ",;\t|" + " " * plain
    present = [sign for sign in candidates if sign in sample]
    if len(present) == 1 and '"' not in sample and all(present[0] in line for line in lines):
        return present[0]
    from clevercsv import Detector  # a slow import, which a table with one possible separator does not need

    dialect = Detector().detect(sample, delimiters=candidates)
    return (dialect and dialect.delimiter) or (" " if plain else ",")


def table_records(text: TextIO, required: Sequence[str], default: Sequence[str]) -> Iterator[Placed]:
    """Yield each row as a record. The header is the first row with one of the ``required`` columns.

    A table without a header starts with an image's name, and has the columns ``default``.
    """
    table = Table(text)
    header_line, header = _header(table, required, default)
    names = [name for name in header if name]
    if repeated := [name for name, times in Counter(names).items() if times > 1]:
        raise InputError(f"line {header_line}: the column {repeated[0]!r} occurs twice")
    if len(header) == 1:  # such a table has no separator, whatever its text holds
        table.separator = "\t"
    remedy = f"put text that holds {table.separator!r} in double quotes"
    for line, cells in table:
        if line <= header_line or (len(cells) == len(header) and _names(cells) == header):
            continue
        if len(cells) > len(header):
            raise InputError(
                f"line {line}: has {len(cells)} cells for the columns {', '.join(names)}; {remedy}"
            )
        row = dict(zip(header, cells, strict=False))
        if row.get("question", "?")[-1:].isalnum() and _END_OF_QUESTION.fullmatch(row.get("answer", "")):
            raise InputError(f"line {line}: the question runs on into the answer's column; {remedy}")
        for name in ("image_index", "image_id", "scene_id", "question_index"):
            if _THOUSANDS.fullmatch(row.get(name, "")):
                raise InputError(f"line {line}: the {name} {row[name]} may mean thousands; write digits only")
        yield f"line {line}", dict.fromkeys(header, "") | row


def _header(table: Table, required: Sequence[str], default: Sequence[str]) -> Row:
    """The header's line, and the columns' names."""
    found: list[Row] = []
    filled = 0  # cells of the row before: several are a header that lacks the column, and no title
    for line, cells in islice(table, TITLE_ROWS):
        if set(required) & set(names := _names(cells)):
            found.append((line, names))
        elif len(cells) > 1 and IMAGE_NAME.fullmatch(cells[0]):
            if filled < 2:
                found.append((line - 1, list(default)))
            break
        filled = sum(map(bool, cells))
    if not found:
        raise InputError(
            f"is neither JSON nor a table with the column {required[-1]!r}; "
            f"a table's header reads {','.join(default)}"
        )
    # A title of one word is not the header if a wider row can be.
    return min(found, key=lambda row: (len(row[1]) == 1, row[0]))


def _names(cells: Collection[str]) -> list[str]:
    return [_OTHER_NAMES.get(name, name) for name in map(field_name, cells)]
