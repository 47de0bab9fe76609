"""Loading a question-answering model of any kind."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from mgn.datasets.worlds import read_world
from mgn.io.model_folder import SHIPPED, find_model, model_kind
from mgn.io.output import PathLike
from mgn.nn.default_device import DEFAULT_DEVICE
from mgn.reasoners.asking import Asking
from programs.errors import InputError
from programs.world import World

DEFAULT_MODEL = "everyday"


def model_folder(model: PathLike | None) -> Path:
    return find_model(SHIPPED / DEFAULT_MODEL if model is None else model)


def load(
    model: PathLike | None = None,
    device: str = DEFAULT_DEVICE,
    *,
    encoder: Callable[[int, int], Any] | None = None,
    functions: Iterable[Callable[..., Any]] = (),
    world: World | PathLike | None = None,
) -> Asking:
    """Load a model from its folder, or a shipped one by name. By default, load the best shipped one.

    Loading never imports code, so pass an MGN's custom ``encoder`` and ``functions`` again here.
    An open ``world``, or its file, adds its converses, classes and plurals to the model's own open world.
    """
    folder = model_folder(model)
    kind = model_kind(folder)
    added = world if isinstance(world, World | None) else read_world(world)
    if kind == "mgn":
        from mgn.reasoners.mgn.reasoner import MGN

        return MGN.load(folder, device, encoder=encoder, functions=functions, world=added)
    if kind == "deal":
        if encoder is not None or world is not None:
            raise InputError(f"{folder}: holds a DEAL model, which takes no encoder= or world=")
        from mgn.reasoners.deal.reasoner import DEAL

        return DEAL.load(folder, device)
    raise InputError(f"{folder}: holds a model of kind {kind!r}, which does not answer questions")
