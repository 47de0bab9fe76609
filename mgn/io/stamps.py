"""Telling whether a file is still the one that a result was made from."""

import hashlib
import os
import uuid
from pathlib import Path

_MOST_HASHED = 2**30  # bytes; a region store may hold a hundred times that


def file_stamp(path: str | os.PathLike[str]) -> str:
    """A hash of the content, since a copy or a quick rewrite may keep the size and the time."""
    path = Path(path)
    try:
        if not path.is_file():  # a pipe can be read only once
            return uuid.uuid4().hex if path.exists() else "missing"
        if (status := path.stat()).st_size > _MOST_HASHED:
            return f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError:  # its reader says why
        return "unreadable"
