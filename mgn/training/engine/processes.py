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
from torch import Tensor

from mgn.nn.devices import SUPPORTED, find_device
from programs.errors import InputError

T = TypeVar("T")

# No float16: the networks mask with -1e9 and floor likelihoods at 1e-12, and it can hold neither.
_PRECISIONS: dict[str, Any] = {"32": "32-true", "bf16": "bf16-mixed"}
_PATIENCE = timedelta(hours=12)  # the others wait while the first process renders


class RelayedError(InputError):
    """An error that the first process has too, and reports."""


@dataclass(frozen=True)
class ProcessGroup:
    """This process and the others, if there are any. All must make the same calls in the same order."""

    fabric: Fabric

    @property
    def size(self) -> int:
        return self.fabric.world_size

    @property
    def is_first(self) -> bool:
        return self.fabric.is_global_zero

    def autocast(self) -> AbstractContextManager[None]:
        """Compute in the run's precision."""
        return self.fabric.autocast()

    def part(self, count: int) -> slice:
        """This process's items among ``count``. The parts differ by one at most."""
        rank = self.fabric.global_rank
        return slice(count * rank // self.size, count * (rank + 1) // self.size)

    def share(self, count: int) -> float:
        """The size of that part, from 0 to 1."""
        return len(range(count)[self.part(count)]) / count

    def once(self, work: Callable[..., T], *arguments: Any) -> T:
        """The first process alone does ``work``. All get its result, or its error."""
        if self.size == 1:
            return work(*arguments)
        if not self.is_first:
            with _together():
                result, failure = self.fabric.broadcast((None, None))
            if failure is not None:
                raise RelayedError(failure)
            return result  # type: ignore[return-value]
        try:
            made = work(*arguments)
        except (InputError, OSError) as error:
            self.fabric.broadcast((None, str(error)))
            raise
        with _together():
            self.fabric.broadcast((made, None))
        return made

    @contextmanager
    def holding(self, claim: AbstractContextManager[None]) -> Iterator[None]:
        """The first process holds ``claim`` for all."""
        with ExitStack() as stack:
            self.once(stack.enter_context, claim)
            yield

    def summed(self, tensor: Tensor) -> Tensor:
        """The sum of every process's ``tensor``, which is overwritten."""
        with _together():
            return self.fabric.strategy.all_reduce(tensor, reduce_op="sum")

    def joined(self, items: Sequence[T]) -> list[T]:
        """Every process's ``items``, the first one's first."""
        parts = [items] * self.size
        if self.size > 1:
            with _together():
                torch.distributed.all_gather_object(parts, items)
        return list(chain.from_iterable(parts))


def launch(device: str = "cpu", devices: int | None = None, precision: str = "auto") -> ProcessGroup:
    """Start the other processes, or join those that torchrun or an earlier call started.

    Args:
        devices: how many processes on this machine. Each of the others runs the caller's script anew.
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
    # Unless its environment is named, in a SLURM or MPI job Fabric waits for processes that nobody starts.
    if here * machines == 1:
        which = 1 if place.index is None else [place.index]
        return ProcessGroup(
            Fabric(
                accelerator=place.type,
                devices=which,
                precision=_PRECISIONS[precision],
                plugins=LightningEnvironment(),
            )
        )

    if place.index is not None:
        raise InputError(f"several processes cannot share {device}; name just {place.type}")
    if place.type != "cpu" and here > (found := torch.accelerator.device_count()):
        raise InputError(f"{here} processes need a {place.type} device each, but there are {found}")
    environment = TorchElasticEnvironment() if TorchElasticEnvironment.detect() else LightningEnvironment()
    fabric = Fabric(
        accelerator=place.type,
        strategy=DDPStrategy(timeout=_PATIENCE),
        devices=here,
        num_nodes=machines,
        precision=_PRECISIONS[precision],
        plugins=environment,
    )
    fabric.launch()
    return ProcessGroup(fabric)


def _layout(devices: int | None) -> tuple[int, int]:
    """Processes on each machine, and machines."""
    if devices is not None and devices < 1:
        raise InputError(f"devices must be at least 1, but is {devices}")
    if "LOCAL_RANK" not in os.environ:
        if (devices or 1) > 1 and not Path(getattr(sys.modules["__main__"], "__file__", "")).is_file():
            raise InputError("each further process runs the caller's script, so put this call into a file")
        return devices or 1, 1
    total = int(os.environ.get("WORLD_SIZE", 1))
    here = int(os.environ.get("LOCAL_WORLD_SIZE", total))
    if devices not in (None, here):
        raise InputError(f"devices is {devices}, but {here} processes were started here; leave devices out")
    return here, total // here


@contextmanager
def _together() -> Iterator[None]:
    try:
        yield
    except RuntimeError as error:  # all that torch.distributed raises for a lost connection
        raise InputError("lost contact with another process of this run; start it again to resume") from error
