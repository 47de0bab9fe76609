"""Click types for options that name files. Together they stop a command from overwriting its inputs."""

import os
from pathlib import Path
from typing import Any

import click

from programs.errors import InputError

OUTPUTS = ("out", "draw", "mistakes")


class FilePath(click.Path):
    """A path that need not exist, so that a missing file exits as bad input (1), not as a usage error (2)."""

    def __init__(self) -> None:
        super().__init__(path_type=Path, readable=False)

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        path = super().convert(value, param, ctx)
        if param and ctx:
            _note(ctx, Path(str(path)), param.name in OUTPUTS)
        return path


class ModelName(click.ParamType):
    """A folder, or the name of a shipped model or of one on the hub."""

    name = "text"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        if ctx:
            _note(ctx, Path(value), is_output=False)
        return value


def check_source(source: str | Path, text: str) -> None:
    """Report a missing file before a model loads, or that the file and the text were swapped."""
    try:
        Path(source).stat()
    except OSError:
        if os.path.isfile(text):  # noqa: PTH113 - `Path.is_file` raises an error for a long text.
            message = f"{text} is a file, but {str(source)!r} is not; swap the two arguments"
            raise click.UsageError(message) from None
        raise


def _note(context: click.Context, path: Path, is_output: bool) -> None:
    """Record a path and check it against the command's earlier paths, before any work is done."""
    from mgn.io.model_folder import SHIPPED
    from mgn.io.output import FOLDER_FILES, check_output

    inputs, outputs = context.meta.setdefault(__name__, ([], []))
    if not is_output:
        inputs.append(path)
    elif path in outputs:
        raise InputError(f"{path}: is named for two outputs")
    else:
        outputs.append(path)
    for output in [path] if is_output else outputs:
        sources = inputs if is_output else [path]
        if output.is_dir():
            for name in FOLDER_FILES:
                check_output(output / name, [source for source in sources if not source.is_dir()])
        else:
            check_output(output, sources)
    if is_output and path.resolve().is_relative_to(SHIPPED.resolve()):
        raise InputError(f"{path}: is among the shipped models; write elsewhere")
