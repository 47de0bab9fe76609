"""Read and write model folders: ``config.json`` and safetensors weights. Neither can hold a pickle.

A config that names a shipped model as its ``base`` uses that model's weights, and overrides some fields.
"""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import is_dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol, TypedDict, TypeVar

import msgspec

from mgn.io.decoding import open_text
from mgn.io.output import PathLike, atomic_paths
from mgn.migrations import format_1, format_2
from programs.errors import InputError

if TYPE_CHECKING:
    from torch import nn

FORMAT_VERSION = 3
SHIPPED = Path(__file__).parent.parent / "models"
CONFIG, WEIGHTS = "config.json", "weights.safetensors"
TRAINED_IMAGES = "trained_images.txt"

REMEDY = "copy or train the model again"
_LARGEST_SETTING = 2**20


class _HasNetwork(Protocol):
    @property
    def network(self) -> "nn.Module": ...


T = TypeVar("T")
Model = TypeVar("Model", bound="nn.Module | _HasNetwork")


class _Version(msgspec.Struct):
    """The only field that every future format is sure to have."""

    format_version: int


class _Kind(msgspec.Struct):
    kind: str


class _Header(TypedDict, total=False):
    """The fields that identify a model. They are quick to read, even if the config holds large tables."""

    format_version: Any
    kind: Any
    base: Any


class _StoredConfig(NamedTuple):
    """A config as it was written, before any upgrade of its format."""

    folder: Path
    weights_folder: Path  # the folder itself, or else that of its base
    fields: dict[str, Any]  # of the config in `weights_folder`
    overrides: dict[str, Any]  # of the folder's own config, if it has a base


def find_model(name: PathLike) -> Path:
    """Return the folder ``name`` if it holds a model, or else the shipped model of that name."""
    for folder in (Path(name), SHIPPED / name):
        if (folder / CONFIG).is_file():
            return folder
        if (folder / WEIGHTS).is_file():
            raise InputError(f"{folder / CONFIG}: is missing; {REMEDY}")
    shipped = ", ".join(sorted(config.parent.name for config in SHIPPED.glob(f"*/{CONFIG}")))
    raise InputError(f"{name}: neither a folder with a {CONFIG} nor a shipped model ({shipped})")


def model_kind(folder: Path) -> str:
    return _kind(_read(folder, _Header))


def read_config(folder: Path, kind: str, schema: type[T]) -> T:
    """Read and check the config of a model of ``kind``, as the dataclass ``schema``."""
    return _config(_read(folder), kind, schema)


def read_model(
    folder: Path, kind: str, schema: type[T], build: Callable[[T], Model], remedy: str = REMEDY
) -> Model:
    """Call ``build`` on the config, and load the folder's weights into the result or its ``network``."""
    from torch import nn

    from mgn.io.weights import SizeLimit, WeightsError, fill, read_tensors

    stored = _read(folder)
    config, path = _config(stored, kind, schema), stored.weights_folder / WEIGHTS
    try:
        weights = read_tensors(path)
        if stored.fields["format_version"] < 3:
            weights = format_2.upgrade_weights(stored.fields, weights)
        with SizeLimit(weights):
            model = build(config)
        fill(model if isinstance(model, nn.Module) else model.network, weights)
    except WeightsError as error:
        raise InputError(f"{path}: {error}; {remedy}") from None
    return model


def write_model(folder: PathLike, kind: str, config: object, module: "nn.Module") -> None:
    """Save ``module`` with its ``config``, a dataclass."""
    from mgn.io.weights import weights_file

    fields: Mapping[str, Any] = {
        "format_version": FORMAT_VERSION,
        "kind": kind,
        **msgspec.to_builtins(config),
    }
    weights = {name: tensor.detach().cpu().contiguous() for name, tensor in module.state_dict().items()}
    with atomic_paths([Path(folder, WEIGHTS), Path(folder, CONFIG)]) as (weights_path, config_path):
        config_path.write_bytes(msgspec.json.format(msgspec.json.encode(fields), indent=1) + b"\n")
        weights_path.write_bytes(weights_file(weights))


def model_files(folder: Path) -> list[Path]:
    """List the files that loading the model reads, with the weights last."""
    base = _base(folder, _fields(folder, _Header))
    return [folder / CONFIG, base / CONFIG, base / WEIGHTS] if base else [folder / CONFIG, folder / WEIGHTS]


def trained_images(folder: Path) -> set[str]:
    """Return the ids of the model's training images, if a list of them is stored beside its weights."""
    listing = model_files(folder)[-1].with_name(TRAINED_IMAGES)
    if not listing.is_file():
        return set()
    with open_text(listing) as text:
        return set(text.read().split())


def _read(folder: Path, schema: Any = dict[str, Any]) -> _StoredConfig:
    own = _fields(folder, schema)
    if base := _base(folder, own):
        return _StoredConfig(folder, base, _fields(base, schema), own)
    return _StoredConfig(folder, folder, own, {})


def _fields(folder: Path, schema: Any) -> dict[str, Any]:
    try:
        with open_text(folder / CONFIG) as text:
            return msgspec.json.decode(text.read(), type=schema)
    except InputError as error:
        raise InputError(f"{error}; {REMEDY}") from None


def _base(folder: Path, fields: dict[str, Any]) -> Path | None:
    if "base" not in fields:
        return None
    if fields["base"] not in [weights.parent.name for weights in SHIPPED.glob(f"*/{WEIGHTS}")]:
        raise InputError(f"{folder / CONFIG}: its base is not a shipped model; {REMEDY}")
    return SHIPPED / fields["base"]


@contextmanager
def _validating(folder: Path) -> Iterator[None]:
    try:
        yield
    except msgspec.ValidationError as error:
        raise InputError(f"{folder / CONFIG}: {error}; {REMEDY}") from None


def _kind(stored: _StoredConfig) -> str:
    """Return the model's kind, after checking that this version of mgn can read its format."""
    folder, fields = stored.folder, stored.fields | stored.overrides
    with _validating(folder):
        version = msgspec.convert(fields, _Version).format_version
        if version > FORMAT_VERSION:
            raise InputError(
                f"{folder}: the model has format {version}, and this version of mgn reads "
                f"up to {FORMAT_VERSION}; upgrade mgn"
            )
        if version < 1:
            raise InputError(f"{folder / CONFIG}: there is no format {version}; {REMEDY}")
        return msgspec.convert(fields, _Kind).kind


def _config(stored: _StoredConfig, kind: str, schema: type[T]) -> T:
    """Upgrade the config to the current format, and check it."""
    folder, fields = stored.folder, dict(stored.fields)
    if (found := _kind(stored)) != kind:
        raise InputError(f"{folder}: holds a model of kind {found!r}, but {kind!r} is needed here")
    with _validating(folder):
        if fields["format_version"] == 1:
            fields = format_1.upgrade_config(fields)
        if fields["format_version"] in (1, 2):
            fields = format_2.upgrade_config(fields)
        config = msgspec.convert(fields | stored.overrides, schema)
    if fault := next(_faults(config), None):
        raise InputError(f"{folder / CONFIG}: {fault}; {REMEDY}")
    return config


def _faults(config: object) -> Iterator[str]:
    """Yield the problems that make any config invalid. Training records are dicts, and are not checked."""
    for name, value in vars(config).items():
        if is_dataclass(value):
            yield from _faults(value)
        elif isinstance(value, int) and abs(value) > _LARGEST_SETTING:
            yield f"{name} is {value}, but no setting goes beyond {_LARGEST_SETTING}"
        elif name in ("vocabulary", "answers", "tokens") and isinstance(value, tuple):
            for word, times in Counter(value).items():
                if times > 1 or not word.strip():
                    yield f"{word[:60]!r} in the {name} is blank or occurs twice"
