"""Compositional visual question answering with multimodal graph networks.

The public names, which ``__init__.pyi`` lists, load on first use, so that
``import mgn`` brings in neither torch nor spaCy.
"""

import ast
import importlib.util
import sys
import warnings
from pathlib import Path
from typing import Any

from mgn._version import __version__ as __version__

_STUB = ast.parse(Path(__file__).with_suffix(".pyi").read_bytes())
_HOMES = {
    name.name: str(line.module)
    for line in _STUB.body
    if isinstance(line, ast.ImportFrom)
    for name in line.names
}

__all__ = list(_HOMES)


def _hidden(*names: str) -> str | None:
    """Return a message if a user's module shadows one of our top-level packages, which have common names."""
    for name in names:
        spec = importlib.util.find_spec(name) if name not in sys.modules else sys.modules[name].__spec__
        if spec and spec.origin and not Path(spec.origin).parent.samefile(Path(__file__).parents[1] / name):
            return f"{spec.origin} hides mgn's own package {name!r}; rename it"
    return None


if _HIDDEN := _hidden("programs", "parsers", "executor"):
    if sys.argv[0] == "-m" and "mgn" in sys.orig_argv:  # the command line needs all three
        sys.exit(f"Error: {_HIDDEN}")
    warnings.warn(_HIDDEN, stacklevel=2)
if not _hidden("programs", "executor"):
    import executor  # noqa: F401  # it defines the operations that every world's programs use


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'mgn' has no attribute {name!r}")
    try:
        return getattr(importlib.import_module(_HOMES[name]), name)
    except ImportError:
        if _HIDDEN:
            raise ImportError(_HIDDEN) from None
        raise


def __dir__() -> list[str]:
    return sorted(__all__)
