"""Fast model loading for short-lived commands."""

import atexit
import gc
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

import mgn
from mgn.io.output import PathLike

if TYPE_CHECKING:
    from mgn.reasoners.interface import Reasoner


@contextmanager
def quick_imports() -> Iterator[None]:
    """Keep the garbage collector from scanning the objects that imports create, both now and at exit."""
    from mgn.io.decoding import without_collection

    atexit.register(gc.freeze)
    with without_collection():
        yield


def load_quickly(model: PathLike | None, device: str) -> "Reasoner":
    with quick_imports():
        return mgn.load(model, device)
