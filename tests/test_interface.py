"""The public names, their arguments and the commands.

After adding to the interface, run `python -m tests.test_interface`. `test_manual.py` checks that
what the last release's manual showed still works.
"""

import dataclasses
import inspect
import subprocess
import sys
from pathlib import Path

import click
import pytest

import mgn
from mgn.cli.main import main

HERE = Path(__file__).parent
PINNED, FOLDERS = HERE / "interface.txt", HERE / "format-1"


def arguments(function):
    written = []
    for parameter in inspect.signature(function).parameters.values():
        if parameter.kind is parameter.POSITIONAL_ONLY:
            written.append("_")  # callers cannot see its name
            continue
        if parameter.kind is parameter.KEYWORD_ONLY and "*" not in written:
            written.append("*")
        bare = parameter.replace(annotation=parameter.empty, default=parameter.empty)
        written.append(f"{bare}{'' if parameter.default is parameter.empty else '='}")
    return f"({', '.join(name for name in written if name != 'self')})"


def members(name, owner):
    """Fields, methods and properties, less those inherited from other libraries."""
    if dataclasses.is_dataclass(owner) or hasattr(owner, "_fields"):
        yield f"{name}{arguments(owner)}"
    elif issubclass(owner, Exception) or getattr(owner, "_is_protocol", False):
        yield name
    else:
        yield f"{name}{arguments(owner.__init__)}"
    ours = [
        base
        for base in owner.__mro__
        if base.__module__.startswith(("mgn", "parsers", "programs", "executor"))
    ]
    for member in sorted({member for base in ours for member in vars(base) if not member.startswith("_")}):
        if member in getattr(owner, "__dataclass_fields__", getattr(owner, "_fields", ())):
            continue
        value = getattr(owner, member)
        yield f"{name}.{member}{arguments(value) if inspect.isroutine(value) and callable(value) else ''}"


def commands(command, path):
    words = [
        word
        for parameter in command.params
        for word in ([parameter.name.upper()] if isinstance(parameter, click.Argument) else parameter.opts)
    ]
    yield from [
        path,
        *(f"{path} {word}" for word in sorted(words, key=lambda word: word * word.startswith("-"))),
    ]
    if isinstance(command, click.Group):
        context = click.Context(command)
        for name in command.list_commands(context):
            yield from commands(command.get_command(context, name), f"{path} {name}")


def interface():
    lines = []
    for name in sorted(mgn.__all__):
        value = getattr(mgn, name)
        if inspect.isclass(value):
            lines += members(f"mgn.{name}", value)
        else:
            lines.append(f"mgn.{name}{arguments(value) if callable(value) else ''}")
    return [*lines, *commands(main, "mgn")]


def test_the_interface_is_the_pinned_one():
    assert interface() == PINNED.read_text(encoding="utf-8").splitlines()


def test_the_manual_names_every_public_name_and_command():
    reference = HERE.parent / "docs/reference"
    names, calls = ((reference / page).read_text("utf-8") for page in ("python.md", "commands.md"))
    assert [name for name in mgn.__all__ if f"`{name}`" not in names and f"`{name}(" not in names] == []
    paths = [line for line in commands(main, "mgn") if line.islower() and " -" not in line]
    assert [path for path in paths if path not in calls] == []


def test_importing_and_help_load_nothing_heavy():
    code = (
        "import sys, mgn.cli.main as cli; cli.main(['--help'], standalone_mode=False);"
        "assert not {'torch', 'spacy', 'numpy'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True, capture_output=True)


def test_a_name_in_place_of_a_model_says_how_to_load_it():
    scenes = mgn.make_scenes(1)
    for call in (
        lambda: mgn.ask("deal", scenes[0], "How many?"),
        lambda: mgn.explain(scenes[0], "How many?", model="deal"),
        lambda: mgn.evaluate("deal", mgn.make_questions(scenes), scenes),
    ):
        with pytest.raises(mgn.InputError, match=r"mgn.load\('deal'\)"):
            call()


def test_mgn_refuses_regions():
    regions = mgn.RegionStore(FOLDERS / "regions")
    with pytest.raises(mgn.InputError, match="only DEAL"):
        next(
            mgn.predict(
                mgn.MGN.load(FOLDERS / "mgn"),
                [mgn.Question("How many?", image_filename="1.jpg")],
                regions=regions,
            )
        )


if __name__ == "__main__":
    PINNED.write_text("\n".join(interface()) + "\n", encoding="utf-8")
