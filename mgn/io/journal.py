"""A journal that makes a long job resumable, and lets only one run work on an output at a time."""

import errno
import hashlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from itertools import chain, tee
from pathlib import Path
from typing import Generic, TypeVar

import msgspec
from tqdm import tqdm

from mgn.io.output import PathLike, check_output, claim, copy_permissions, working_place

Task = TypeVar("Task")
Result = TypeVar("Result")

_SEAL = 16  # the length of a line's checksum, in characters
_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


class Journal(Generic[Result]):
    """A file of results in task order, one per line.

    Each line starts with a checksum of the result and of its task's stamp. A line that is truncated, or that
    was computed from other inputs, therefore fails its checksum.
    """

    def __init__(self, path: Path, schema: type[Result]) -> None:
        self.path = path
        self._decode = msgspec.json.Decoder(schema).decode

    def complete(
        self,
        tasks: Iterable[Task],
        stamp: Callable[[Task], str],
        work: Callable[[Iterator[Task]], Iterable[Result]],
        bar: tqdm,
    ) -> int:
        """Compute and append the missing results, and return how many were reused from an earlier run.

        Args:
            stamp: returns a string that identifies everything that a task's result depends on.
            work: yields one result for each task, and advances ``bar`` as it finishes them.
            bar: counts all the tasks at first. It is reset to count the missing ones, and closed at the end.
        """
        stamped = ((task, stamp(task)) for task in tasks)
        kept = length = 0
        with self.path.open("a+b") as file, bar:
            file.seek(0)
            for task, name in stamped:
                line = file.readline()
                if line != _sealed(line[_SEAL:-1], name):
                    stamped = chain([(task, name)], stamped)  # type: ignore[assignment]
                    break
                kept, length = kept + 1, length + len(line)
            file.seek(length)
            file.truncate()
            bar.reset(bar.total and bar.total - kept)
            ahead, behind = tee(stamped)
            for result, (_, name) in zip(work(task for task, _ in ahead), behind, strict=True):
                file.write(_sealed(msgspec.json.encode(result), name))
                file.flush()
        return kept

    def results(self) -> Iterator[Result]:
        with self.path.open("rb") as lines:
            yield from (self._decode(line[_SEAL:]) for line in lines)


@contextmanager
def open_journal(
    out: PathLike, schema: type[Result], inputs: Iterable[PathLike | None] = ()
) -> Iterator[Journal[Result]]:
    """Open and lock the journal ``<out>.partial``, and delete it if the block succeeds."""
    kept = list(inputs)
    check_output(Path(out), kept)
    with ExitStack() as stack:
        place = stack.enter_context(working_place(Path(out)))
        path, lock = Path(f"{place}.partial"), Path(f"{place}.lock")
        for target in (path, lock):
            check_output(target, kept)
        stack.enter_context(claim(out, lock))
        try:
            path.touch()
            copy_permissions(place, path)  # it holds the same data as the output
            yield Journal(path, schema)
        except BaseException as error:
            if path.exists() and not path.stat().st_size:
                path.unlink()
            if isinstance(error, OSError) and error.errno in _NO_ROOM:
                advice = "make room, then repeat the call to resume where it stopped"
                raise OSError(error.errno, f"{error.strerror}; {advice}", str(out)) from None
            raise
        path.unlink(missing_ok=True)


def _sealed(result: bytes, stamp: str) -> bytes:
    seal = hashlib.blake2b(stamp.encode() + result, digest_size=_SEAL // 2).hexdigest()
    return seal.encode() + result + b"\n"
