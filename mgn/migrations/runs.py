"""Stopped MGN runs of formats 1 and 2."""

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
    """Those runs did not record their tokens, and had CLEVR's first."""
    first = [token for token in first_tokens(world.attributes, world.relations) if token in tokens]
    return tuple(dict.fromkeys([*first, *tokens]))


def set_aside_replaced_run(folder: Path) -> None:
    """A stopped run of the first `everyday` or `gqa` recipe trained parts that no longer exist."""
    match _older_record(folder):
        case {"recipe": [{"paraphrases": _}, *_] | [_, _, {"open": True}, *_]}:
            _set_aside(folder, "the run's recipe was replaced")


def upgrade_tuning_run(
    folder: Path, parts: Mapping[str, object], provenance: Sequence[object], is_shipped: bool
) -> None:
    """Such a run recorded the settings of the model that it tunes, to which migration has since added
    ``parts``. If that was a shipped model whose weights have been replaced, the run cannot go on."""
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
    """For the generator's stages, which leave a soft matcher as it is. In older runs they came before the
    stage `grounding`, so their checkpoints would undo it."""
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
    """Unless the run has ended, its files move to a folder of their own, and it begins again."""
    if not (folder / "config.json").exists():
        kept = (folder / _RECORD).parent.rename(folder / SET_ASIDE)
        if (log := folder / "metrics.jsonl").exists():
            log.rename(kept / log.name)
        warnings.warn(f"{folder}: {reason}, so it begins again; see {kept}", stacklevel=4)
