"""Loading a model in a command that ends soon after."""

import atexit
import gc
from typing import TYPE_CHECKING

import mgn
from mgn.io.decoding import without_collection
from mgn.io.output import PathLike

if TYPE_CHECKING:
    from mgn.reasoners.interface import Reasoner


def load_quickly(model: PathLike | None, device: str) -> "Reasoner":
    # Collecting among all that torch and spaCy import, as they load and again at exit, takes a second.
    atexit.register(gc.freeze)
    with without_collection():
        return mgn.load(model, device)
