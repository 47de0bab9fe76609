"""What every parser may do with bad input: raise an `InputError` of one line, and nothing else."""

import warnings

from programs.errors import InputError


def attempt(function, *arguments):
    """The function's result, or None if it refuses its input clearly."""
    with warnings.catch_warnings():
        warnings.simplefilter("error", RuntimeWarning)  # numpy's overflows and NaNs
        try:
            return function(*arguments)
        except InputError as error:
            message = str(error)
            assert len(message.splitlines()) == 1, f"not one line: {message!r}"
            message.encode()  # a lone surrogate could not be printed
            return None


def as_typed(content):
    """Bytes as a command line hands them to Python."""
    return content.decode(errors="surrogateescape")
