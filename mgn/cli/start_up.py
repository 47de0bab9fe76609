"""Loading a model in a command that ends soon after."""

import atexit
import gc
import sys
from importlib import import_module
from typing import TYPE_CHECKING

import mgn
from mgn.io.decoding import without_collection
from mgn.io.model_folder import model_kind
from mgn.io.output import PathLike
from mgn.reasoners.loading import model_folder

if TYPE_CHECKING:
    from mgn.reasoners.interface import Reasoner


def load_quickly(model: PathLike | None, device: str) -> "Reasoner":
    # Collecting among all that torch and spaCy import, as they load and again at exit, takes a second.
    atexit.register(gc.freeze)
    with without_collection():
        if model_kind(model_folder(model)) == "mgn":
            _import_pyg_alone()
        return mgn.load(model, device)


def _import_pyg_alone() -> None:
    """Where transformers is installed, PyG imports it for two type hints, which takes a second."""
    if "transformers" not in sys.modules:
        sys.modules["transformers"] = None  # type: ignore[assignment]
        try:
            import_module("torch_geometric")
        finally:
            del sys.modules["transformers"]
