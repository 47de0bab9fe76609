"""Rendering the HTML and SVG templates, and writing the result. Every value is escaped."""

from collections.abc import Iterable
from html import escape
from pathlib import Path

import jinja2
from markupsafe import Markup

from mgn.io.output import PathLike, atomic_path
from programs.errors import InputError

# XML cannot hold these at all, even escaped; nor can UTF-8 hold the surrogates.
_UNWRITABLE = dict.fromkeys({*range(32), *range(0xD800, 0xE000), 0xFFFE, 0xFFFF} - {9, 10, 13}, "\ufffd")

_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("mgn.reports"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)


def fill(template: str, **values: object) -> Markup:
    return Markup(_TEMPLATES.get_template(template).render(values).translate(_UNWRITABLE))


def framed(page: str, title: str) -> str:
    """Embed a whole page in a sandboxed iframe, so that its scripts cannot reach the outer page."""
    return (
        f'<iframe title="{escape(title)}" sandbox="allow-scripts" srcdoc="{escape(page)}" '
        'style="width:100%;height:760px;border:0"></iframe>'
    )


def check_drawing(path: PathLike) -> None:
    if Path(path).suffix.lower() != ".svg":
        raise InputError(f"{path}: drawings are SVG, so the name must end in .svg")


def write_drawing(path: PathLike, svg: str, inputs: Iterable[PathLike | None] = ()) -> None:
    check_drawing(path)
    with atomic_path(path, inputs) as draft:
        draft.write_text(svg, encoding="utf-8")
