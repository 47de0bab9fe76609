"""The files in a run's folder: its recipe, a checkpoint for each stage, and the log."""

import io
import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import is_dataclass
from pathlib import Path
from pickle import UnpicklingError
from typing import Any

import msgspec
import torch

from mgn.io.model_folder import CONFIG
from mgn.io.output import atomic_path, claim_folder, remove_drafts
from mgn.training.engine.defaults import CHECKPOINTS
from mgn.training.engine.provenance import Digests
from programs.errors import InputError


def checkpoint_path(folder: Path, stage: str) -> Path:
    return folder / CHECKPOINTS / f"{stage}.pt"


@contextmanager
def claim_run(folder: Path, recipe: object, seed: int) -> Iterator[None]:
    """Reserve ``folder`` for a run. Raise `InputError` if it holds another run's checkpoints or model."""
    checkpoints = folder / CHECKPOINTS
    record = checkpoints / "recipe.json"
    if (folder / CONFIG).exists() and not record.exists():
        raise InputError(f"{folder}: already holds a model; train into another folder")
    with claim_folder(folder):
        remove_drafts(folder)
        remove_drafts(checkpoints)
        wanted = {"seed": seed, "recipe": recipe}
        if record.exists() and not _is_record_of(record, wanted):
            if any(checkpoints.glob("*.pt")) or (folder / CONFIG).exists():
                raise InputError(
                    f"{folder}: holds a run with other settings, data or seed; use another folder"
                )
            # That run saved no weights, but its stored pictures must not be mistaken for this run's.
            for leftover in {*checkpoints.iterdir(), folder / "metrics.jsonl"} - {record}:
                leftover.unlink(missing_ok=True)
        with atomic_path(record) as draft:
            draft.write_bytes(msgspec.json.encode(wanted))
        yield


def _is_record_of(path: Path, wanted: object) -> bool:
    try:
        content = path.read_bytes()
        return content == msgspec.json.encode(wanted) or _agrees(msgspec.json.decode(content), wanted)
    except (msgspec.MsgspecError, ValueError):
        return False


def _agrees(recorded: Any, wanted: Any) -> bool:
    """Return whether a recorded recipe matches the wanted one, which a later version may have extended.

    A new setting matches if it has its default value, and a new digest always matches.
    """
    if isinstance(wanted, list | tuple) and isinstance(recorded, list):
        new = all(isinstance(part, Digests) for part in wanted[len(recorded) :])
        return len(recorded) <= len(wanted) and new and all(map(_agrees, recorded, wanted))
    if isinstance(wanted, Digests) and isinstance(recorded, dict):
        return all(name in wanted and wanted[name] == part for name, part in recorded.items())
    if isinstance(wanted, dict) and isinstance(recorded, dict):
        return recorded.keys() == wanted.keys() and all(_agrees(recorded[key], wanted[key]) for key in wanted)
    if is_dataclass(wanted):
        # Converting turns an integer 0 into 0.0 where needed. Unlike ==, repr respects a mapping's order.
        both = recorded, msgspec.to_builtins(wanted)
        return len({repr(msgspec.convert(one, type(wanted))) for one in both}) == 1
    return msgspec.json.encode(recorded) == msgspec.json.encode(wanted)


def write_checkpoint(path: Path, state: Mapping[str, Any]) -> None:
    # Save to memory first, since torch reports a full disk as an obscure RuntimeError.
    torch.save(state, content := io.BytesIO())
    with atomic_path(path) as draft:
        draft.write_bytes(content.getbuffer())


def restore(path: Path, module: torch.nn.Module, optimizer: torch.optim.Optimizer) -> dict[str, Any] | None:
    """Load the checkpoint, if there is one, into ``module`` and ``optimizer``, and return its state."""
    if not path.exists():
        return None
    content = io.BytesIO(path.read_bytes())
    try:
        state: dict[str, Any] = torch.load(content, map_location="cpu", weights_only=True)
        module.load_state_dict(state["weights"])
        optimizer.load_state_dict(state["optimizer"])
    except (RuntimeError, ValueError, LookupError, EOFError, UnpicklingError):
        raise InputError(f"{path}: the checkpoint is damaged; delete it to train this stage again") from None
    return state


def log(folder: Path, entry: Mapping[str, Any]) -> None:
    """Append ``entry`` to ``metrics.jsonl``, dropping the stage's earlier lines from this step on."""
    path = folder / "metrics.jsonl"
    try:
        lines = [
            line
            for line in (path.read_text("utf-8").splitlines() if path.exists() else [])
            if (old := json.loads(line))["stage"] != entry["stage"] or old["step"] < entry["step"]
        ]
    except (ValueError, KeyError, TypeError):
        raise InputError(f"{path}: the log is damaged; delete it, then resume the training") from None
    with atomic_path(path) as draft:
        draft.write_text("\n".join([*lines, json.dumps(entry), ""]), "utf-8")
