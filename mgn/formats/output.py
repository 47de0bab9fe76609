"""Outputs that appear whole or not at all, and never replace an input."""

import os
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from programs.errors import InputError

PathLike = str | os.PathLike[str]


@contextmanager
def atomic_path(path: PathLike, inputs: Iterable[PathLike | None] = ()) -> Iterator[Path]:
    """A scratch path of the same name to write to, which becomes ``path`` if the block ends well."""
    target = Path(path)
    if target.exists() and any(
        source and Path(source).exists() and target.samefile(source) for source in inputs
    ):
        raise InputError(f"{target}: the output would replace an input; name another file")
    if target.is_dir():
        raise InputError(f"{target}: is a folder; name a file to write")
    target.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=f".{target.name}.", dir=target.parent) as scratch:
        draft = Path(scratch, target.name)
        yield draft
        with draft.open("rb+") as written:
            os.fsync(written.fileno())
        draft.replace(target)
