"""Options that several commands share, and printing JSON."""

import codecs
import json
import sys
from collections.abc import Callable, Sequence
from functools import reduce
from typing import TYPE_CHECKING, Any

import click

from mgn.cli.paths import FilePath, ModelName
from mgn.io.image_names import index_or_name
from mgn.nn.default_device import DEFAULT_DEVICE

if TYPE_CHECKING:
    from executor.scene import Scene

PATH, MODEL = FilePath(), ModelName()

as_json = click.option("--json", "as_json", is_flag=True, help="Print the result as JSON.")
seed = click.option("--seed", type=click.IntRange(0, 2**32), default=0, help="Seed of all random choices.")
device = click.option(
    "--device",
    callback=lambda _, __, name: name or DEFAULT_DEVICE,
    help="cpu, cuda, cuda:N, mps or auto.  [default: cpu, but photographs take any GPU]",
)
model = click.option(
    "--model", type=MODEL, help="A model's folder, or the name of a shipped one.  [default: the best shipped]"
)
world = click.option(
    "--world",
    type=PATH,
    help="clevr, super-clevr, gqa, open, or a world file.  [default: clevr, unless the scenes show another]",
)
image_index = click.option(
    "--image-index", type=index_or_name, metavar="INDEX|NAME", help="Which scene, if the file holds several."
)


class Interrupted(click.ClickException):
    exit_code = 130  # what shells give for Ctrl-C


def stacked(decorators: Sequence[Callable[[Any], Any]]) -> Callable[[Any], Any]:
    """Several options as one decorator. The help lists them in this order."""
    return lambda function: reduce(lambda inner, option: option(inner), reversed(decorators), function)


def print_json(result: object) -> None:
    escaped = codecs.lookup(sys.stdout.encoding or "utf-8").name != "utf-8"  # as in a pipe on Windows
    click.echo(json.dumps(result, indent=2, ensure_ascii=escaped, default=str))


def warning_of(scene: "Scene") -> dict[str, str]:
    """Return the ``warning`` field for a JSON result if the picture does not look like CLEVR's."""
    from mgn.perception.example import not_clevr

    return {"warning": warning} if (warning := not_clevr(scene)) else {}
