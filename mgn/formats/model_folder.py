"""A model on disk: ``config.json`` and safetensors weights. Neither can hold a pickle."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import msgspec

from mgn.formats.output import PathLike, atomic_path
from programs.errors import InputError

if TYPE_CHECKING:
    from torch import nn

FORMAT_VERSION = 1
SHIPPED = Path(__file__).parent.parent / "models"
CONFIG, WEIGHTS = "config.json", "weights.safetensors"

T = TypeVar("T")


class _Header(msgspec.Struct):
    format_version: int
    kind: str


def find_model(name: PathLike) -> Path:
    """The folder ``name`` if it holds a model, or else the shipped model of that name."""
    for folder in (Path(name), SHIPPED / name):
        if (folder / CONFIG).is_file():
            return folder
    shipped = ", ".join(sorted(config.parent.name for config in SHIPPED.glob(f"*/{CONFIG}")))
    raise InputError(f"{name}: neither a folder with a {CONFIG} nor a shipped model ({shipped})")


def model_kind(folder: Path) -> str:
    header = _decode(folder, _Header)
    if header.format_version > FORMAT_VERSION:
        raise InputError(
            f"{folder}: the model has format {header.format_version}, and this version of mgn reads "
            f"up to {FORMAT_VERSION}; upgrade mgn"
        )
    return header.kind


def read_config(folder: Path, kind: str, schema: type[T]) -> T:
    """The config of a model of ``kind``, as the dataclass ``schema``."""
    found = model_kind(folder)
    if found != kind:
        raise InputError(f"{folder}: holds a model of kind {found!r}, but {kind!r} is needed here")
    return _decode(folder, schema)


def read_weights(folder: Path, module: "nn.Module") -> None:
    """Load the folder's weights into ``module``."""
    from safetensors import SafetensorError
    from safetensors.torch import load_file

    try:
        module.load_state_dict(load_file(folder / WEIGHTS))
    except (SafetensorError, RuntimeError) as error:
        cause = " ".join(str(error).split())[:200]
        raise InputError(
            f"{folder / WEIGHTS}: damaged or mismatched; copy or train the model again ({cause})"
        ) from None


def write_model(folder: PathLike, kind: str, config: object, module: "nn.Module") -> None:
    """Save ``module`` with its ``config``, a dataclass."""
    from safetensors.torch import save

    fields: Mapping[str, Any] = {
        "format_version": FORMAT_VERSION,
        "kind": kind,
        **msgspec.to_builtins(config),
    }
    weights = {name: tensor.detach().cpu().contiguous() for name, tensor in module.state_dict().items()}
    with atomic_path(Path(folder, CONFIG)) as config_path, atomic_path(Path(folder, WEIGHTS)) as weights_path:
        config_path.write_bytes(msgspec.json.format(msgspec.json.encode(fields), indent=1) + b"\n")
        weights_path.write_bytes(save(weights))


def _decode(folder: Path, schema: type[T]) -> T:
    try:
        return msgspec.json.decode((folder / CONFIG).read_bytes(), type=schema)
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise InputError(f"{folder / CONFIG}: {error}; copy or train the model again") from None
