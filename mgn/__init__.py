"""Compositional visual question answering with multimodal graph networks.

The public names load on first use, so that ``import mgn`` brings in neither torch nor spaCy.
"""

import importlib
from typing import Any

__version__ = "0.1.0"

_EXPORTS = {
    "executor.scene": ("Scene", "SceneObject"),
    "mgn.formats.records": ("Question",),
    "mgn.reasoners.interface": ("Example", "Prediction", "Reasoner"),
    "programs.errors": ("InputError", "ProgramError"),
    "programs.notation": ("parse_program",),
    "programs.program": ("Program",),
    "programs.world": ("CLEVR", "Relation", "World"),
}
_HOMES = {name: module for module, names in _EXPORTS.items() for name in names}

__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'mgn' has no attribute {name!r}")
    return getattr(importlib.import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return sorted(__all__)
