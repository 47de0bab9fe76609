"""``#3`` in a program: one object of the scene, by the number that traces print."""

import re
from typing import Any

from programs.catalogue import Function
from programs.operations import OBJECT

NUMBERED = re.compile(r"#([0-9]{1,9})")


def numbered_object(token: str) -> Function | None:
    """Return the function for a token such as ``#3``, or None. No model writes these or lists them."""
    if match := NUMBERED.fullmatch(token):
        name = f"#{int(match[1])}"
        return Function(name, name, "#", (), OBJECT, meaning=_if_there)
    return None


def _if_there(scene: Any, step: Function) -> int | None:
    number = int(step.token[1:])
    return number if number < len(scene.objects) else None
