"""The files in and below a folder."""

import os
from collections import deque
from collections.abc import Iterator
from itertools import islice
from pathlib import Path


def is_litter(name: str) -> bool:
    """What macOS adds to archives and to foreign disks, under the names of real files."""
    return name.startswith("._") or name == "__MACOSX"


def matching_files(folder: Path, pattern: str) -> list[Path]:
    return sorted(path for path in folder.glob(pattern) if not is_litter(path.name))


def files_below(folder: Path) -> Iterator[Path]:
    """Hidden folders are left out. Links are followed last, and to each folder once, so a loop ends."""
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
