"""Outputs that appear whole or not at all, have one writer, and never replace an input."""

import os
import shutil
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from pathlib import Path

from programs.errors import InputError

PathLike = str | os.PathLike[str]

_DRAFT = ".draft"


@contextmanager
def atomic_path(path: PathLike, inputs: Iterable[PathLike | None] = ()) -> Iterator[Path]:
    """A scratch path of the same name to write to, which becomes ``path`` if the block ends well."""
    with atomic_paths([path], inputs) as (draft,):
        yield draft


@contextmanager
def atomic_paths(paths: Sequence[PathLike], inputs: Iterable[PathLike | None] = ()) -> Iterator[list[Path]]:
    """`atomic_path` for files that belong together. The last is never seen beside others of another age."""
    targets, sources = list(map(Path, paths)), list(inputs)
    for target in targets:
        check_output(target, sources)
    with ExitStack() as stack:
        drafts = [stack.enter_context(_draft(target)) for target in targets]
        yield drafts
        for draft in drafts:
            with draft.open("rb+") as written:
                os.fsync(written.fileno())
        if len(targets) > 1:
            targets[-1].unlink(missing_ok=True)
        for draft, target in zip(drafts, targets, strict=True):
            draft.replace(target)


def check_output(target: Path, inputs: Iterable[PathLike | None]) -> None:
    if target.is_dir():
        raise InputError(f"{target}: is a folder; name a file to write")
    if target.exists() and any(path and Path(path).exists() and target.samefile(path) for path in inputs):
        raise InputError(f"{target}: the output would replace an input; name another file")


@contextmanager
def claim(output: PathLike, lock_file: Path) -> Iterator[None]:
    """Be the only writer of ``output``, a file or a folder. The claim of a killed process lapses."""
    from filelock import FileLock, Timeout

    lock_file.parent.mkdir(parents=True, exist_ok=True)
    lock = FileLock(lock_file)
    try:
        lock.acquire(timeout=0)
    except Timeout:
        raise InputError(f"{output}: another run is writing here; wait for it, or write elsewhere") from None
    except OSError as error:
        error.filename = str(output)
        raise
    try:
        yield
    finally:
        with suppress(OSError):  # Windows deletes it on release, and not before
            lock_file.unlink()
        lock.release()


def claim_folder(folder: PathLike) -> AbstractContextManager[None]:
    return claim(folder, Path(folder, ".lock"))


def remove_drafts(folder: Path) -> None:
    """Delete what killed writers left in ``folder``, which the caller has claimed."""
    for scratch in folder.glob(f".*{_DRAFT}"):
        shutil.rmtree(scratch)
    for lock_file in folder.glob(f".*{_DRAFT}.lock"):
        lock_file.unlink()


@contextmanager
def _draft(target: Path) -> Iterator[Path]:
    """Always in the same place, so that the next writer clears away what a killed one left."""
    scratch = target.with_name(f".{target.name}{_DRAFT}")
    with claim(target, Path(f"{scratch}.lock")):
        try:
            shutil.rmtree(scratch, ignore_errors=True)
            scratch.mkdir()
            yield scratch / target.name
        except OSError as error:
            # A failed write names no file, and the draft's name would mean nothing to the user.
            if error.errno and str(error.filename or scratch).startswith(str(scratch)):
                error.filename = str(target)
            raise
        finally:
            shutil.rmtree(scratch, ignore_errors=True)
