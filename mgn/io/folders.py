"""List the files in a folder and its subfolders."""

import os
from collections import deque
from collections.abc import Iterator
from itertools import islice
from pathlib import Path


def is_litter(name: str) -> bool:
    """Return whether ``name`` is metadata that macOS adds to archives and to non-Apple disks."""
    return name.startswith("._") or name == "__MACOSX"


def matching_files(folder: Path, pattern: str) -> list[Path]:
    return sorted(path for path in folder.glob(pattern) if not is_litter(path.name))


def files_below(folder: Path) -> Iterator[Path]:
    """Yield the files below ``folder``, skipping hidden folders.

    Symbolic links are followed last, and each folder is visited once, so a cycle of links is harmless.
    """
    waiting, seen = deque([folder]), set()
    while waiting:
        parent = waiting.popleft()
        if (place := os.path.realpath(parent)) in seen:
            continue
        seen.add(place)
        for _, folders, files in islice(os.walk(parent), 1):
            yield from (parent / name for name in sorted(files) if not is_litter(name))
            for name in sorted(folders):
                if not (name.startswith(".") or is_litter(name)):
                    (waiting.append if (parent / name).is_symlink() else waiting.appendleft)(parent / name)
