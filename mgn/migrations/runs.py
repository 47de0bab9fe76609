"""Migration of interrupted MGN training runs in formats 1 and 2."""

import json
import os
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from copy import deepcopy
from pathlib import Path
from typing import TYPE_CHECKING, Any

from mgn.migrations.format_1 import first_tokens
from programs.world import World

if TYPE_CHECKING:
    from torch import nn

SET_ASIDE = "checkpoints-format-2"
_RECORD = "checkpoints/recipe.json"


def older_token_order(tokens: Sequence[str], world: World) -> tuple[str, ...]:
    """Order ``tokens`` as older runs did, with CLEVR's first. Those runs did not record their tokens."""
    first = [token for token in first_tokens(world.attributes, world.relations) if token in tokens]
    return tuple(dict.fromkeys([*first, *tokens]))


def set_aside_replaced_run(folder: Path) -> None:
    """Restart an interrupted run of the first `everyday` or `gqa` recipe, whose components are gone."""
    match _older_record(folder):
        case {"recipe": [{"paraphrases": _}, *_] | [_, _, {"open": True}, *_]}:
            _set_aside(folder, "the run's recipe was replaced")


def upgrade_tuning_run(
    folder: Path, parts: Mapping[str, object], provenance: Sequence[object], is_shipped: bool
) -> None:
    """Add ``parts`` to the model settings that an older fine-tuning run recorded, so that it resumes.

    Migration has added the same ``parts`` to the model that the run tunes. If that is a shipped model whose
    weights have since been replaced, the run is restarted instead.
    """
    match record := _older_record(folder):
        case {"recipe": [recipe, _, _, history, *_]} if history == list(provenance):
            recipe["model"] |= parts
            draft = folder / f"{_RECORD}.{os.getpid()}"
            draft.write_text(json.dumps(record), "utf-8")
            draft.replace(folder / _RECORD)
        case {"recipe": [_, _, _, history, *_]} if history and is_shipped:
            _set_aside(folder, "the model that the run tunes was replaced")


@contextmanager
def matcher_kept(matcher: "nn.Module | None") -> Iterator[None]:
    """Restore a soft matcher's weights after one of the generator's stages, which do not train it.

    In older runs those stages came before the stage `grounding`, so their checkpoints would undo it.
    """
    weights = deepcopy(matcher.state_dict()) if matcher is not None else {}
    yield
    if matcher is not None:
        matcher.load_state_dict(weights)


def _older_record(folder: Path) -> dict[str, Any] | None:
    try:
        record: dict[str, Any] = json.loads((folder / _RECORD).read_bytes())
    except (OSError, ValueError):
        return None  # no such run; the engine reports a record that is damaged
    match record:
        case {"recipe": [{"model": dict(model)}, *_]} if "parser" not in model:
            return record
    return None


def _set_aside(folder: Path, reason: str) -> None:
    """Move an unfinished run's files into a subfolder, so that training starts again."""
    if not (folder / "config.json").exists():
        kept = (folder / _RECORD).parent.rename(folder / SET_ASIDE)
        if (log := folder / "metrics.jsonl").exists():
            log.rename(kept / log.name)
        warnings.warn(f"{folder}: {reason}, so it begins again; see {kept}", stacklevel=4)
