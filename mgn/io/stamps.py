"""Fingerprint files, to detect whether one has changed since a result was computed from it."""

import hashlib
import os
import uuid
from pathlib import Path

_MOST_HASHED = 2**30  # bytes; larger files, such as region stores, are identified by size and time


def file_stamp(path: str | os.PathLike[str]) -> str:
    """Return a hash of the file's content, since a copy or a quick rewrite may keep its size and time."""
    path = Path(path)
    try:
        if not path.is_file():  # a pipe can be read only once
            return uuid.uuid4().hex if path.exists() else "missing"
        if (status := path.stat()).st_size > _MOST_HASHED:
            return f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError:  # the code that reads the file reports the error
        return "unreadable"
