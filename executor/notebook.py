"""Tables for notebooks. All text is escaped here."""

from collections.abc import Iterable, Sequence
from html import escape

# Notebooks align cells to the right and fold spaces, either of which would break a drawn tree.
_CELL = "text-align:left;padding:1px 8px;font-family:monospace;white-space:pre"


def html_table(header: Sequence[str], rows: Iterable[Sequence[object]], caption: str = "") -> str:
    def line(tag: str, cells: Sequence[object]) -> str:
        return "".join(f'<{tag} style="{_CELL}">{escape(str(cell))}</{tag}>' for cell in cells)

    body = "".join(f"<tr>{line('td', row)}</tr>" for row in rows)
    table = f"<table><thead><tr>{line('th', header)}</tr></thead><tbody>{body}</tbody></table>"
    return table + (html_paragraph(caption) if caption else "")


def html_paragraph(text: str) -> str:
    return f"<p>{escape(text)}</p>"
