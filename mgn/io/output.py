"""Write outputs atomically, with one writer at a time, and never over an input."""

import errno
import os
import shutil
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from pathlib import Path

from mgn.io.folders import files_below
from mgn.io.image_names import IMAGE_NAME
from programs.errors import InputError

PathLike = str | os.PathLike[str]

# The files of a model folder and of a region store.
FOLDER_FILES = ("config.json", "weights.safetensors", "metrics.jsonl", "index.json", "regions.f32")
_DRAFT = ".draft"
_NO_LOCKS = (errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP)


@contextmanager
def atomic_path(path: PathLike, inputs: Iterable[PathLike | None] = ()) -> Iterator[Path]:
    """Yield a temporary path with the same file name, which replaces ``path`` if the block succeeds."""
    with atomic_paths([path], inputs) as (draft,):
        yield draft


@contextmanager
def atomic_paths(paths: Sequence[PathLike], inputs: Iterable[PathLike | None] = ()) -> Iterator[list[Path]]:
    """Write several related files like `atomic_path`. The last never exists beside mismatched others."""
    targets, sources = list(map(Path, paths)), list(inputs)
    for target in targets:
        check_output(target, sources)
    with ExitStack() as stack:
        drafts = [stack.enter_context(_draft(target)) for target in targets]
        yield drafts
        for draft in drafts:
            with draft.open("rb+") as written:
                os.fsync(written.fileno())
        for draft, target in zip(drafts, targets, strict=True):
            copy_permissions(target, draft)
        if len(targets) > 1 and not is_stream(targets[-1]):
            Path(os.path.realpath(targets[-1])).unlink(missing_ok=True)
        for draft, target in zip(drafts, targets, strict=True):
            _deliver(draft, target)


def check_output(target: Path, inputs: Iterable[PathLike | None]) -> None:
    """Raise `InputError` if ``target`` cannot be written or would overwrite one of ``inputs``.

    An input that is a folder stands for the images, models and region stores in and below it.
    """
    if target.is_dir():
        raise InputError(f"{target}: is a folder; name a file to write")
    for path in map(Path, filter(None, inputs)) if target.is_file() else ():
        files = filter(_is_read_from_folders, files_below(path)) if path.is_dir() else [path]
        if any(file.exists() and target.samefile(file) for file in files):
            raise InputError(f"{target}: the output would replace an input; name another file")
    if not is_stream(target):
        _check_writable(target)


def _check_writable(target: Path) -> None:
    """Check the file's own permissions too, since replacing it needs only those of its folder."""
    place = Path(os.path.realpath(target))
    folder = next(parent for parent in place.parents if parent.exists())
    if not folder.is_dir():
        raise InputError(f"{target}: cannot be written, because {folder} is a file")
    if place.exists() and not (os.access(place, os.W_OK) and place.stat().st_mode & 0o222):
        raise InputError(f"{target}: is read-only; change its permissions, or name another file")
    if not os.access(folder, os.W_OK | os.X_OK):
        raise InputError(f"{target}: the folder {folder} is read-only; write to another place")


def copy_permissions(old: Path, new: Path) -> None:
    """Copy the mode, the access list and, if permitted, the owner from ``old`` to ``new``, if it exists."""
    if not old.is_file():
        return
    status = old.stat()
    for owner in (status.st_uid, -1) if hasattr(os, "chown") else ():
        with suppress(OSError):
            os.chown(new, owner, status.st_gid)
    with suppress(OSError):  # some file systems have no permissions
        shutil.copystat(old, new)
        os.utime(new)


def is_stream(path: Path) -> bool:
    """Return whether ``path`` is a pipe, a device or standard output, which must never be replaced."""
    return path.exists() and (not path.is_file() or is_stdout(path))


def is_stdout(path: Path) -> bool:
    with suppress(OSError):
        return os.path.samestat(path.stat(), os.fstat(1))
    return False


def _is_read_from_folders(file: Path) -> bool:
    return bool(IMAGE_NAME.fullmatch(file.name)) or file.name in FOLDER_FILES


def _deliver(draft: Path, target: Path) -> None:
    if not is_stream(target):
        draft.replace(os.path.realpath(target))
        return
    # Reopening a file that the shell redirected standard output to would truncate it.
    stream = os.fdopen(os.dup(1), "wb") if is_stdout(target) else target.open("wb")
    with stream, draft.open("rb") as source:
        shutil.copyfileobj(source, stream)


@contextmanager
def claim(output: PathLike, lock_file: Path) -> Iterator[None]:
    """Lock ``output``, a file or a folder, against other writers. A killed process releases its lock.

    On a file system without locks this has no effect. Folders created for the lock are removed if empty.
    """
    from filelock import FileLock, Timeout

    made = [folder for folder in lock_file.parents if not folder.exists()]
    lock_file.parent.mkdir(parents=True, exist_ok=True)
    lock = FileLock(lock_file, fallback_to_soft=False)  # a soft lock would outlive a killed process
    try:
        lock.acquire(timeout=0)
    except Timeout:
        raise InputError(f"{output}: another run is writing here; wait for it, or write elsewhere") from None
    except OSError as error:
        if error.errno not in _NO_LOCKS:
            error.filename = str(output)
            raise
    try:
        yield
    finally:
        with suppress(OSError):  # Windows deletes it on release, and not before
            lock_file.unlink()
        lock.release()
        with suppress(OSError):  # not empty
            for folder in made:
                folder.rmdir()


def claim_folder(folder: PathLike) -> AbstractContextManager[None]:
    return claim(folder, Path(folder, ".lock"))


def remove_drafts(folder: Path) -> None:
    """Delete the temporary files of killed writers in ``folder``, which the caller must have locked."""
    for scratch in folder.glob(f".*{_DRAFT}"):
        shutil.rmtree(scratch)
    for lock_file in folder.glob(f".*{_DRAFT}.lock"):
        lock_file.unlink()


@contextmanager
def working_place(target: Path) -> Iterator[Path]:
    """Yield the path that unfinished work is kept beside: ``target`` or, for a link, what it points to.

    For a stream, it is a temporary path.
    """
    if is_stream(target):
        with tempfile.TemporaryDirectory() as folder:
            yield Path(folder, target.name)
    else:
        yield Path(os.path.realpath(target)) if target.is_symlink() else target


@contextmanager
def _draft(target: Path) -> Iterator[Path]:
    """Yield a temporary path. Its location is fixed, so the next writer cleans up after a killed one."""
    with working_place(target) as place, claim(target, place.with_name(f".{place.name}{_DRAFT}.lock")):
        scratch = place.with_name(f".{place.name}{_DRAFT}")
        try:
            shutil.rmtree(scratch, ignore_errors=True)
            scratch.mkdir(mode=0o777 if os.name == "nt" else 0o700)  # on Windows the file would inherit it
            yield scratch / target.name
        except OSError as error:
            # A failed write names no file, and the draft's name would mean nothing to the user.
            if error.errno and str(error.filename or scratch).startswith(str(scratch)):
                error.filename = str(target)
            raise
        finally:
            shutil.rmtree(scratch, ignore_errors=True)
