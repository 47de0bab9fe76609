"""Tables as plain text."""

import re
from collections.abc import Iterable, Sequence

_NUMERIC = re.compile(r"[-+–]?\d.*|[-–]?")


def format_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """Align columns under a header. Columns of numbers align right; None is an empty cell."""
    cells = [["" if cell is None else str(cell) for cell in row] for row in rows]
    columns = []
    for title, *body in zip(header, *cells, strict=True):
        width = max(map(len, (title, *body)))
        align = str.rjust if all(map(_NUMERIC.fullmatch, body)) else str.ljust
        columns.append([align(cell, width) for cell in (title, "-" * width, *body)])
    return "\n".join("  ".join(line).rstrip() for line in zip(*columns, strict=True))
