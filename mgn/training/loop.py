"""The one training loop."""

import json
import math
import time
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from pickle import UnpicklingError
from typing import Any

import msgspec
import numpy as np
import torch
from filelock import FileLock, Timeout
from lightning_fabric import Fabric
from torch import Tensor, nn
from tqdm import tqdm

from mgn.formats.output import PathLike, atomic_path
from mgn.reasoners.devices import find_device
from mgn.training.muon import Muon
from mgn.training.schedule import Schedule
from programs.errors import InputError


class Objective(nn.Module, ABC):
    """One stage of training: a model, its data and its loss.

    The loop tunes the parameters that require gradients. It seeds torch before each step, so an
    objective that draws its randomness from torch resumes exactly.
    """

    size: int  # how many training examples there are
    lengths: np.ndarray | None = None  # [size]; examples of like length share a batch, which saves padding

    def hidden_matrices(self) -> list[nn.Parameter]:
        """The weights that Muon steps, if the schedule asks for it."""
        return []

    @abstractmethod
    def forward(self, indices: np.ndarray) -> Mapping[str, Tensor]:
        """Scalars for the examples at ``indices``: ``loss``, and any others to log."""

    @abstractmethod
    def validate(self) -> Mapping[str, float]:
        """Figures on validation data. The highest ``score`` chooses the weights that are kept."""


@dataclass(frozen=True)
class Run:
    """Where and how a model trains. The folder holds ``metrics.jsonl`` and ``checkpoints/``."""

    folder: Path
    seed: int = 0
    device: str = "cpu"
    progress: bool = True


@contextmanager
def open_run(
    folder: PathLike, recipe: object, seed: int = 0, device: str = "cpu", progress: bool = True
) -> Iterator[Run]:
    """Claim ``folder`` for a run. It resumes only if ``recipe`` (settings and data) and seed are the same."""
    find_device(device)
    run = Run(Path(folder), seed, device, progress)
    checkpoints = run.folder / "checkpoints"
    if not checkpoints.is_dir() and (run.folder / "config.json").exists():
        raise InputError(f"{folder}: already holds a model; train into another folder")
    checkpoints.mkdir(parents=True, exist_ok=True)
    lock = FileLock(checkpoints / "lock")
    try:
        lock.acquire(timeout=0)
    except Timeout:
        raise InputError(
            f"{folder}: another run is writing here; wait for it, or use another folder"
        ) from None
    try:
        record = checkpoints / "recipe.json"
        wanted = msgspec.json.encode({"seed": seed, "recipe": recipe})
        if any(checkpoints.glob("*.pt")) and record.exists() and record.read_bytes() != wanted:
            raise InputError(f"{folder}: holds a run with other settings, data or seed; use another folder")
        with atomic_path(record) as draft:
            draft.write_bytes(wanted)
        yield run
    finally:
        lock.release()


def fit(objective: Objective, schedule: Schedule, run: Run, stage: str) -> dict[str, float]:
    """Train, or go on from the stage's checkpoint. Leaves the best weights in ``objective``, in
    evaluation mode, and returns their validation figures."""
    device = find_device(run.device)
    fabric = Fabric(accelerator=device.type, devices=1 if device.index is None else [device.index])
    optimizer = _optimizer(objective, schedule)
    module, stepper = fabric.setup(objective, optimizer)

    checkpoint = run.folder / "checkpoints" / f"{stage}.pt"
    state = _restore(checkpoint, objective, optimizer)
    if state is None:
        # The starting weights compete too, so a stage that only does harm changes nothing.
        state = {"step": 0, "seconds": 0.0, "stale": 0, "best": {"score": -math.inf}}
        _validate(objective, state, run, stage, {})

    totals: dict[str, list[float]] = defaultdict(list)
    started = time.monotonic() - state["seconds"]
    with tqdm(
        desc=stage, total=schedule.steps, initial=state["step"], disable=not run.progress, mininterval=1
    ) as bar:
        batches = _batches(objective, schedule.batch_size, run.seed, state["step"])
        while state["step"] < schedule.steps and state["stale"] < schedule.patience:
            torch.manual_seed(run.seed * 10_000_019 + state["step"])
            objective.train()
            scalars = module(next(batches))
            if not torch.isfinite(scalars["loss"]):
                raise InputError(
                    f"{stage}: the loss diverged at step {state['step']}; lower the learning rate"
                )
            stepper.zero_grad()
            fabric.backward(scalars["loss"])
            fabric.clip_gradients(
                module, stepper, max_norm=schedule.max_gradient_norm, error_if_nonfinite=False
            )
            for group in optimizer.param_groups:
                group["lr"] = schedule.rate_at(state["step"])
            stepper.step()
            state["step"] += 1
            bar.update()
            for name, scalar in scalars.items():
                totals[name].append(scalar.item())

            if state["step"] % schedule.validate_every == 0 or state["step"] == schedule.steps:
                state["seconds"] = time.monotonic() - started
                means = {name: float(np.mean(values)) for name, values in totals.items()}
                totals.clear()
                bar.set_postfix(loss=means["loss"], score=_validate(objective, state, run, stage, means))
                with atomic_path(checkpoint) as draft, draft.open("wb") as file:
                    torch.save(
                        state | {"weights": objective.state_dict(), "optimizer": optimizer.state_dict()}, file
                    )

    objective.load_state_dict(state["best_weights"])
    objective.eval()
    return dict(state["best"])


def _optimizer(objective: Objective, schedule: Schedule) -> torch.optim.Optimizer:
    parameters = [parameter for parameter in objective.parameters() if parameter.requires_grad]
    if schedule.muon and (matrices := objective.hidden_matrices()):
        hidden = set(matrices)
        others = [parameter for parameter in parameters if parameter not in hidden]
        return Muon(matrices, others, schedule.learning_rate, schedule.weight_decay)
    return torch.optim.AdamW(
        parameters, schedule.learning_rate, weight_decay=schedule.weight_decay, fused=True
    )


def _batches(objective: Objective, batch_size: int, seed: int, first_step: int) -> Iterator[np.ndarray]:
    """Shuffled batches that depend on the seed and the step alone."""
    batch_size = min(batch_size, objective.size)
    per_epoch = objective.size // batch_size
    epoch, skipped = divmod(first_step, per_epoch)
    while True:
        rng = np.random.default_rng([seed, epoch])
        order = rng.permutation(objective.size)[: per_epoch * batch_size]
        if objective.lengths is None:
            batches = order.reshape(per_epoch, batch_size)
        else:
            order = order[objective.lengths[order].argsort(kind="stable")]
            batches = rng.permutation(order.reshape(per_epoch, batch_size))
        yield from batches[skipped:]
        epoch, skipped = epoch + 1, 0


def _validate(
    objective: Objective, state: dict[str, Any], run: Run, stage: str, means: dict[str, float]
) -> float:
    """Measure, log, and keep the weights if they are the best so far."""
    objective.eval()
    with torch.no_grad():
        figures = {name: float(value) for name, value in objective.validate().items()}
    state["stale"] = 0 if figures["score"] > state["best"]["score"] else state["stale"] + 1
    # Among equals the later weights win: they have seen more data.
    if not figures["score"] < state["best"]["score"]:
        state["best"] = figures | {"step": state["step"]}
        state["best_weights"] = {
            name: value.detach().cpu().clone() for name, value in objective.state_dict().items()
        }
    line = {"stage": stage, "step": state["step"], "seconds": round(state["seconds"], 1)}
    with (run.folder / "metrics.jsonl").open("a", encoding="utf-8") as log:
        print(json.dumps(line | {"train": means, "validation": figures}), file=log)
    return figures["score"]


def _restore(path: Path, objective: Objective, optimizer: torch.optim.Optimizer) -> dict[str, Any] | None:
    if not path.exists():
        return None
    try:
        state: dict[str, Any] = torch.load(path, map_location="cpu", weights_only=True)
        objective.load_state_dict(state.pop("weights"))
        optimizer.load_state_dict(state.pop("optimizer"))
    except (RuntimeError, KeyError, EOFError, UnpicklingError):
        raise InputError(f"{path}: the checkpoint is damaged; delete it to train this stage anew") from None
    return state
