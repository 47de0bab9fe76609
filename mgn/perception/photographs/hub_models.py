"""Downloading and loading the pretrained models, and caching their outputs on disk."""

import hashlib
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path
from typing import Any
from weakref import WeakValueDictionary

import torch
from PIL import Image
from safetensors import SafetensorError
from safetensors.torch import load_file, save
from torch import Tensor

from mgn.io.hub import check_room, is_busy, refuse_full_disk, revision_of
from mgn.io.output import PathLike, atomic_path
from mgn.io.stamps import file_stamp
from mgn.nn.devices import fastest_dtype, find_device
from mgn.perception.hub_detector import quietly
from programs.errors import InputError, require_extra

DETECTOR_MEGABYTES, EXAMINER_MEGABYTES = 613, 1539
_PURPOSE = "a photograph"
_WEIGHTS = "model.safetensors"
# The file names that `save_pretrained` uses in place of those on the hub.
_SAVED_AS = {
    "preprocessor_config.json": "processor_config.json",
    **dict.fromkeys(("vocab.json", "merges.txt"), "tokenizer.json"),
}
_NETWORKS: WeakValueDictionary[tuple[object, ...], Any] = WeakValueDictionary()


class HubModel:
    """A model of the Hugging Face hub, which is loaded when first needed.

    Args:
        copies: a folder with a local copy of the model, in a subfolder named like the last part of its name.
    """

    name: str
    megabytes: int
    files: tuple[str, ...] = "config.json", _WEIGHTS, "preprocessor_config.json"

    def __init__(self, device: str = "cpu", copies: PathLike | None = None) -> None:
        self._device = device
        self._copy = None if copies is None else Path(copies, self.name.partition("/")[2])

    def __getstate__(self) -> dict[str, object]:
        """Leave the network out of a pickled copy, which reloads it on demand."""
        return {"_device": self._device, "_copy": self._copy}

    @cached_property
    def stamp(self) -> str:
        if self._copy is None:
            return self.name
        for one in self.files:
            if not any((self._copy / name).is_file() for name in (one, _SAVED_AS.get(one, one))):
                raise InputError(f"{self._copy / one}: is missing; put a copy of {self.name} there")
        return file_stamp(self._copy / _WEIGHTS)

    def cached(
        self, picture: Image.Image, look: Callable[[Image.Image], dict[str, Tensor]]
    ) -> dict[str, Tensor]:
        """Return ``look(picture)``, from the disk cache if the same pixels were processed before."""
        with require_extra("transformers", _PURPOSE):
            from huggingface_hub import constants
        digest = hashlib.sha256(f"{self.stamp} {picture.size}".encode())
        digest.update(picture.tobytes())
        path = Path(constants.HF_ASSETS_CACHE, "mgn", f"{digest.hexdigest()}.safetensors")
        with suppress(OSError, SafetensorError):
            return {name: part.clone() for name, part in load_file(path).items()}
        with torch.no_grad():
            seen = {name: part.cpu().contiguous() for name, part in look(picture).items()}
        with suppress(OSError, InputError), atomic_path(path) as draft:  # a full disk only costs time
            draft.write_bytes(save(seen))
        return seen

    def load_processor(self, kind: str, **options: Any) -> Any:
        with self._loading() as (transformers, source, is_here):
            return getattr(transformers, kind).from_pretrained(
                source, revision=revision_of(self.name), local_files_only=is_here, **options
            )

    def load_network(self, kind: str) -> Any:
        """Load the network of the transformers class ``kind``, or share one that is already loaded."""
        key = self.stamp, self._copy, kind, find_device(self._device)
        network = _NETWORKS.get(key) or self._read_network(kind, key[-1])
        return _NETWORKS.setdefault(key, network)

    def _read_network(self, kind: str, device: torch.device) -> Any:
        with self._loading() as (transformers, source, is_here):
            network, report = getattr(transformers, kind).from_pretrained(
                source,
                revision=revision_of(self.name),
                local_files_only=is_here,
                use_safetensors=True,
                dtype=fastest_dtype(device),
                output_loading_info=True,
            )
        if report["missing_keys"]:
            raise InputError(f"{source}: is not a copy of {self.name}")
        self._adapt(network)
        return network.to(device)

    def _adapt(self, network: Any) -> None:
        """Modify the network once, after it is loaded. Subclasses may override this."""

    @cached_property
    def _is_here(self) -> bool:
        """Whether the model is on disk. If it is not, this checks the hub and announces the download."""
        from huggingface_hub import get_hf_file_metadata, hf_hub_url, try_to_load_from_cache

        revision = revision_of(self.name)
        kept = {one: try_to_load_from_cache(self.name, one, revision=revision) for one in self.files}
        if self._copy or all(isinstance(path, str) for path in kept.values()):
            return True
        try:  # a download would keep retrying for minutes
            get_hf_file_metadata(hf_hub_url(self.name, self.files[0], revision=revision))
        except Exception as error:  # noqa: BLE001 - its transport's errors have no common base
            if not is_busy(error):
                raise self._unreachable() from None
        if not isinstance(kept.get(_WEIGHTS), str):
            check_room(self.megabytes)
        fetching = f"Fetching {self.name} ({self.megabytes:,} MB) from the Hugging Face hub, once."
        total = DETECTOR_MEGABYTES + EXAMINER_MEGABYTES
        print(f"{fetching} Questions about photographs need {total:,} MB in all.", file=sys.stderr)
        return False

    @contextmanager
    def _loading(self) -> Iterator[tuple[Any, str, bool]]:
        with require_extra("transformers", _PURPOSE):
            import transformers
        source, is_here = str(self._copy or self.name), self._is_here
        try:
            with torch.inference_mode(False), quietly(transformers.logging, hide_bars=is_here):
                yield transformers, source, is_here
        except Exception as error:  # noqa: BLE001 - from the hub's client or any file reader
            refuse_full_disk(error)
            if not is_here:
                raise self._unreachable() from None
            cause = " ".join(str(error).split())[:200]
            raise InputError(f"{source}: is not a valid copy of {self.name}: {cause}") from None

    def _unreachable(self) -> InputError:
        return InputError(
            f"photographs need the model {self.name}, which could not be fetched from the Hugging Face hub; "
            "go online once, or give a folder of copies as --parser"
        )
