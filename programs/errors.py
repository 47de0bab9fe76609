"""The errors that bad input raises."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches


class InputError(ValueError):
    """The input is at fault, not the toolkit. The message is one line that names the cause."""


class WorldError(InputError):
    """A world's definition is inconsistent."""


class ProgramError(InputError):
    """A program is malformed or ill-typed.

    ``position`` is the place in the notation that was read: a character offset in text, or the
    index of a token or a node. ``expected`` lists what would be valid there.
    """

    def __init__(self, message: str, position: int | None = None, expected: Iterable[str] = ()) -> None:
        super().__init__(message)
        self.position = position
        self.expected = tuple(expected)


class UnknownFunctionError(ProgramError):
    """A program names a function or a value that its world lacks. It may be valid in another world."""


class UnimplementedError(InputError):
    """A function is known by its name and types, but has no code."""


def suggestion(word: str, choices: Iterable[str]) -> str:
    """Return `` (did you mean 'x'?)`` for the choice that is spelt most like ``word``, or ""."""
    close = get_close_matches(word[:100].lower(), list(choices), n=1)
    return f" (did you mean {close[0]!r}?)" if close else ""


def not_installed(purpose: str, package: str, command: str) -> InputError:
    """Return the error for a missing optional dependency."""
    return InputError(f"{purpose} needs {package}, which is not installed; run: {command}")


@contextmanager
def require_extra(extra: str, purpose: str) -> Iterator[None]:
    """Turn a failed import in the block into an error that says which ``extra`` to install."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise not_installed(purpose, str(error.name).split(".")[0], f"pip install 'mgn[{extra}]'") from None
