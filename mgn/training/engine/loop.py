"""The training loop that every model uses."""

import math
import time
import warnings
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import torch
from torch import Tensor, nn

from mgn.io.output import PathLike
from mgn.nn.encoders import Encoders
from mgn.training.engine import checkpoints
from mgn.training.engine.defaults import Defaults
from mgn.training.engine.muon import Muon
from mgn.training.engine.processes import ProcessGroup, launch, reporting_lost_contact
from mgn.training.engine.progress import progress_bar
from mgn.training.engine.schedule import Schedule
from mgn.training.engine.sharing import shared_among
from programs.errors import InputError


class Objective(nn.Module, ABC):
    """One stage of training: a model, its data and its loss.

    The loop tunes the parameters that require gradients. It seeds torch before each step, so an
    objective that draws its randomness from torch resumes exactly. For several processes, see `sharing`.
    """

    size: int  # how many training examples there are
    lengths: np.ndarray | None = None  # [size]; examples of similar length share a batch, to save padding

    def hidden_matrices(self) -> list[nn.Parameter]:
        """Return the weights that Muon updates if the schedule uses it: by default, DEAL's encoders'."""
        return [
            weight
            for part in self.modules()
            if isinstance(part, Encoders)
            for weight in part.hidden_matrices()
        ]

    @abstractmethod
    def forward(self, indices: np.ndarray) -> Mapping[str, Tensor]:
        """Return means over the examples at ``indices``: ``loss``, and any other values to log."""

    @abstractmethod
    def validate(self) -> Mapping[str, float]:
        """Return metrics on validation data. The weights with the highest ``score`` are kept."""


@dataclass(frozen=True)
class Run:
    """A training run's folder, seed and processes. All writing must go through ``processes.once``."""

    folder: Path
    seed: int
    processes: ProcessGroup
    progress: bool  # true in the first process only

    def record(self, defaults: Defaults) -> None:
        """Store the defaults with which the run began. Each process has read them from its own disk."""
        self.processes.require_equal(
            defaults.encoded(),
            "the machines have different defaults; install the same version of mgn on each, and if an older "
            f"version began this run, copy {self.folder} from the first machine to the others",
        )
        self.processes.once(defaults.save)


@contextmanager
def open_run(
    folder: PathLike,
    recipe: object,
    seed: int = 0,
    device: str = "cpu",
    progress: bool = True,
    *,
    devices: int | None = None,
    precision: str = "auto",
) -> Iterator[Run]:
    """Open a training run in ``folder``. It resumes only with the same seed and ``recipe`` (settings, data).

    For ``devices`` and ``precision``, see `launch`.
    """
    processes = launch(device, devices, precision)
    processes.require_equal(
        msgspec.json.encode([recipe, seed]),
        "the processes have different settings, data or seeds; give each machine the same command and "
        "files, and the same version of mgn",
    )
    with processes.holding(checkpoints.claim_run(Path(folder), recipe, seed)):
        yield Run(Path(folder), seed, processes, progress and processes.is_first)


def fit(objective: Objective, schedule: Schedule, run: Run, stage: str) -> dict[str, float]:
    """Train one stage, resuming from its checkpoint if there is one.

    This leaves the best weights in ``objective``, in evaluation mode, and returns their validation metrics.
    """
    processes, batch_size = run.processes, min(schedule.batch_size, objective.size)
    if schedule.steps and batch_size < processes.size and processes.is_first:
        warnings.warn(
            f"{stage}: {processes.size} processes cannot split batches of {batch_size}, so each of them "
            "computes the whole batch",
            stacklevel=2,
        )
    # With several processes, this wraps the objective in DistributedDataParallel, which also gives all of
    # them the first one's weights. Each stage has its own wrapper, for the parameters that it trains.
    wrapped = processes.fabric.setup(objective)
    optimizer = _optimizer(objective, schedule)
    checkpoint = checkpoints.checkpoint_path(run.folder, stage)
    state = _start(checkpoint, objective, optimizer, processes)

    with shared_among(processes, objective, batch_size):
        if not state["step"]:
            # The starting weights compete too, so a stage that only does harm changes nothing.
            _validate(objective, schedule, state, run, stage, {})
        totals: dict[str, list[float]] = defaultdict(list)
        started = time.monotonic() - state["seconds"]
        batches = _batches(objective, batch_size, run.seed, state["step"])
        with progress_bar(None, stage, run.progress, schedule.steps, initial=state["step"]) as bar:
            while not schedule.is_over(state["step"], state["stale"], state["best"]["score"]):
                torch.manual_seed(run.seed * 10_000_019 + state["step"])
                scalars = _backward(wrapped, next(batches), processes)
                norm = nn.utils.clip_grad_norm_(objective.parameters(), schedule.max_gradient_norm)
                if not math.isfinite(scalars["loss"] + norm.item()):
                    raise _diverged(processes, stage, state, "the loss or its gradient")
                for group in optimizer.param_groups:
                    group["lr"] = schedule.rate_at(state["step"])
                optimizer.step()
                state["step"] += 1
                bar.update()
                for name, scalar in scalars.items():
                    totals[name].append(scalar)

                if state["step"] % schedule.validate_every == 0 or state["step"] == schedule.steps:
                    state["seconds"] = time.monotonic() - started
                    means = {name: float(np.mean(values)) for name, values in totals.items()}
                    totals.clear()
                    score = _validate(objective, schedule, state, run, stage, means)
                    bar.set_postfix(loss=means["loss"], score=score)
                    learned = {"weights": objective.state_dict(), "optimizer": optimizer.state_dict()}
                    processes.once(checkpoints.write_checkpoint, checkpoint, state | learned)

    objective.load_state_dict(state["best_weights"])
    objective.eval().zero_grad()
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


def _copied_weights(objective: Objective) -> dict[str, Tensor]:
    return {name: value.to("cpu", copy=True) for name, value in objective.state_dict().items()}


def _start(
    path: Path, objective: Objective, optimizer: torch.optim.Optimizer, processes: ProcessGroup
) -> dict[str, Any]:
    """Return the stage's state. The first process reads any checkpoint, and sends it to the others."""
    state = processes.once(checkpoints.restore, path, objective, optimizer)
    if state is None:
        return {"step": 0, "seconds": 0.0, "stale": 0, "best": {"score": -math.inf}}
    objective.load_state_dict(state.pop("weights"))
    optimizer.load_state_dict(state.pop("optimizer"))
    return state


def _batches(objective: Objective, batch_size: int, seed: int, first_step: int) -> Iterator[np.ndarray]:
    """Yield shuffled batches that depend only on the seed and the step."""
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


def _backward(wrapped: nn.Module, batch: np.ndarray, processes: ProcessGroup) -> dict[str, float]:
    """Compute the whole batch's gradients in every process, and return its mean losses."""
    weight = 1.0
    if len(batch) >= processes.size:
        # DDP averages over the processes, so a process with more examples than the others counts for more.
        weight = processes.share(len(batch)) * processes.size
        batch = batch[processes.part(len(batch))]
    wrapped.train().zero_grad()
    with reporting_lost_contact():
        scalars = {name: scalar.float() * weight for name, scalar in wrapped(batch).items()}
        processes.fabric.backward(scalars["loss"])
    means = processes.summed(torch.stack(list(scalars.values())).detach()) / processes.size
    return dict(zip(scalars, means.tolist(), strict=True))


def _validate(
    objective: Objective,
    schedule: Schedule,
    state: dict[str, Any],
    run: Run,
    stage: str,
    means: dict[str, float],
) -> float:
    """Validate in float32, log the metrics, and keep the weights if they are the best so far."""
    objective.eval()
    with torch.no_grad():
        own = {name: float(value) for name, value in objective.validate().items()}
    figures = run.processes.once(own.copy)  # all must stop at the same step, however their devices round
    if math.isnan(figures["score"]):
        raise _diverged(run.processes, stage, state, "the validation score")
    state["stale"] = 0 if figures["score"] > state["best"]["score"] else state["stale"] + 1
    # In a tie the later weights win, since they have seen more data.
    if figures["score"] >= state["best"]["score"] or schedule.keep_last:
        state["best"] = figures | {"step": state["step"]}
        state["best_weights"] = _copied_weights(objective)
    entry = {"stage": stage, "step": state["step"], "seconds": round(state["seconds"], 1)}
    run.processes.once(checkpoints.log, run.folder, entry | {"train": means, "validation": figures})
    return figures["score"]


def _diverged(processes: ProcessGroup, stage: str, state: dict[str, Any], what: str) -> InputError:
    return processes.error(
        f"{stage}: training diverged at step {state['step']} ({what} is not finite); "
        "lower the learning rate, and train into a new folder",
    )
