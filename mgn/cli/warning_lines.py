"""Printing Python's warnings as single lines."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager

import click


@contextmanager
def warnings_as_lines() -> Iterator[None]:
    """Each warning is one line on standard error, without the place in the code that raised it."""
    with warnings.catch_warnings():
        warnings.showwarning = lambda message, *_: click.echo(f"Warning: {message}", err=True)
        # Importing PyG raises this one, and no user of a command can act on it.
        warnings.filterwarnings("ignore", r"`torch\.jit\.script` is deprecated")
        yield
