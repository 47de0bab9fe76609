"""The processes that train one model together, on Lightning Fabric."""

import logging
import os
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import dataclass
from datetime import timedelta
from itertools import chain
from pathlib import Path
from typing import Any, TypeVar

import torch
from lightning_fabric import Fabric
from lightning_fabric.plugins.environments import LightningEnvironment, TorchElasticEnvironment
from lightning_fabric.strategies import DDPStrategy
from lightning_fabric.utilities import is_shared_filesystem
from torch import Tensor

from mgn.nn.devices import SUPPORTED, find_device
from programs.errors import InputError

T = TypeVar("T")

# No float16: the networks mask with -1e9 and floor likelihoods at 1e-12, and it can hold neither.
_PRECISIONS: dict[str, Any] = {"32": "32-true", "bf16": "bf16-mixed"}
_PATIENCE = timedelta(hours=12)  # the others wait while the first process renders
_FILE_DELAY = 60  # seconds until a network file system shows a new file on every machine
_DDP_OPTIONS: dict[str, Any] = {
    # A step may skip parameters, such as the decoders of a loss that is switched off.
    "find_unused_parameters": True,
    # Buffers hold large constant tables, and those that change do so equally in every process.
    "forward_sync_buffers": False,
    # With one bucket, DDP reduces the gradients after all the collective calls that `sharing` makes during
    # the backward pass. With several, the order could depend on which parameters a process has used.
    "bucket_cap_mb": 2**20,
}


class RelayedError(InputError):
    """An error that the first process also raises, and that only the first process reports."""


@dataclass(frozen=True)
class ProcessGroup:
    """The processes of one training run. All of them must make the same calls in the same order."""

    fabric: Fabric

    @property
    def size(self) -> int:
        return self.fabric.world_size

    @property
    def is_first(self) -> bool:
        return self.fabric.is_global_zero

    def part(self, count: int) -> slice:
        """Return this process's slice of ``count`` items. The slices differ in size by at most one."""
        rank = self.fabric.global_rank
        return slice(count * rank // self.size, count * (rank + 1) // self.size)

    def share(self, count: int) -> float:
        """Return this process's fraction of ``count`` items."""
        return len(range(count)[self.part(count)]) / count

    def once(self, work: Callable[..., T], *arguments: Any) -> T:
        """Run ``work`` in the first process only. Every process gets its result, or its error."""
        if self.size == 1:
            return work(*arguments)
        if not self.is_first:
            with reporting_lost_contact():
                result, failure = self.fabric.broadcast((None, None))
            if failure is not None:
                raise RelayedError(failure)
            return result  # type: ignore[return-value]
        try:
            made = work(*arguments)
        except (InputError, OSError) as error:
            self.fabric.broadcast((None, str(error)))
            raise
        with reporting_lost_contact():
            self.fabric.broadcast((made, None))
        return made

    @contextmanager
    def holding(self, claim: AbstractContextManager[None]) -> Iterator[None]:
        """Enter the context ``claim`` in the first process, on behalf of all."""
        with ExitStack() as stack:
            self.once(stack.enter_context, claim)
            yield

    def require_equal(self, value: object, message: str) -> None:
        """Raise `InputError` with ``message`` in all processes, unless all have the same ``value``."""
        first, *others = self.joined([value])
        if any(other != first for other in others):
            raise self.error(message)

    def require_shared(self, folder: Path) -> None:
        """Raise `InputError` in all processes, unless all can read what the first writes to ``folder``."""
        try:
            is_shared = is_shared_filesystem(self.fabric.strategy, folder, _FILE_DELAY)
        except FileNotFoundError:
            is_shared = False
        if not is_shared:
            raise self.error(
                f"{folder}: this run stores data that all machines read, so its folder must be on a shared "
                "file system, at the same path on each machine"
            )

    def error(self, message: str) -> InputError:
        """Return the exception to raise for an error that every process has found."""
        return InputError(message) if self.is_first else RelayedError(message)

    def summed(self, tensor: Tensor) -> Tensor:
        """Sum ``tensor`` over the processes, in place."""
        with reporting_lost_contact():
            return self.fabric.strategy.all_reduce(tensor, reduce_op="sum")

    def joined(self, items: Sequence[T]) -> list[T]:
        """Concatenate the ``items`` of all processes, in the order of their ranks."""
        parts = [items] * self.size
        if self.size > 1:
            with reporting_lost_contact():
                torch.distributed.all_gather_object(parts, items)
        return list(chain.from_iterable(parts))


def launch(device: str = "cpu", devices: int | None = None, precision: str = "auto") -> ProcessGroup:
    """Start the other processes, or join those that torchrun or an earlier call started.

    Args:
        devices: how many processes to use on this machine. Each new one runs the caller's script again.
        precision: ``32``, ``bf16`` (mixed), or ``auto`` for bf16 on a GPU that has it.
    """
    place = find_device(device)
    if place.type not in SUPPORTED:
        raise InputError(f"training runs on {', '.join(SUPPORTED)}, but not on {place.type}")
    if precision == "auto":
        has_bf16 = place.type == "cuda" and torch.cuda.is_bf16_supported(including_emulation=False)
        precision = "bf16" if has_bf16 else "32"
    if precision not in _PRECISIONS:
        raise InputError(f"there is no precision {precision!r}; choose from auto, {', '.join(_PRECISIONS)}")
    logging.getLogger("lightning_fabric").setLevel(logging.WARNING)
    here, machines = _layout(devices)
    if here * machines == 1:
        strategy: DDPStrategy | str = "auto"
    elif place.index is not None:
        raise InputError(f"several processes cannot share {device}; name just {place.type}")
    elif place.type != "cpu" and here > (found := torch.accelerator.device_count()):
        raise InputError(f"{here} processes need a {place.type} device each, but there are {found}")
    else:
        strategy = DDPStrategy(timeout=_PATIENCE, **_DDP_OPTIONS)
    fabric = Fabric(
        accelerator=place.type,
        strategy=strategy,
        devices=here if place.index is None else [place.index],
        num_nodes=machines,
        precision=_PRECISIONS[precision],
        # Left to detect a SLURM or MPI job, Fabric would wait for processes that nobody starts.
        plugins=TorchElasticEnvironment() if TorchElasticEnvironment.detect() else LightningEnvironment(),
    )
    fabric.launch()
    return ProcessGroup(fabric)


def _layout(devices: int | None) -> tuple[int, int]:
    """Return the number of processes on each machine, and the number of machines."""
    if devices is not None and devices < 1:
        raise InputError(f"devices must be at least 1, but is {devices}")
    if "LOCAL_RANK" not in os.environ:
        if (devices or 1) > 1 and not Path(getattr(sys.modules["__main__"], "__file__", "")).is_file():
            raise InputError("training in several processes reruns your script; put this call in a .py file")
        return devices or 1, 1
    total = int(os.environ.get("WORLD_SIZE", 1))
    here = int(os.environ.get("LOCAL_WORLD_SIZE", total))
    if devices not in (None, here):
        raise InputError(f"devices is {devices}, but {here} processes were started here; leave devices out")
    if total % here:
        raise InputError("every machine must run the same number of processes; check --nproc-per-node")
    return here, total // here


@contextmanager
def reporting_lost_contact() -> Iterator[None]:
    """Turn the failure of a collective call into an `InputError`, and let other errors pass."""
    try:
        yield
    except RuntimeError as error:
        # Gloo raises a plain RuntimeError, whose message names its own source file.
        if not (isinstance(error, torch.distributed.DistError) or "gloo" in str(error)):
            raise
        raise InputError("lost contact with another process of this run; start it again to resume") from error
