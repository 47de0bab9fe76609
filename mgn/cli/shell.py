"""The debugger's interactive mode: a scene stays loaded while programs are typed."""

import re
import sys
from collections.abc import Callable, Iterator

import click
from prompt_toolkit import PromptSession
from prompt_toolkit.completion import CompleteEvent, Completer, Completion
from prompt_toolkit.document import Document

from executor.debug.comparison import compare
from executor.interpreter import Execution, execute
from executor.scene import Scene
from programs.errors import InputError, ProgramError
from programs.notation import parse_program
from programs.world import World

PROMPT = "mgn> "
COMMANDS = {
    ":scene": "list the objects",
    ":compare": "show where the last two programs differ",
    ":help": "show this",
    ":quit": "leave, as Ctrl-D does",
}
HELP = "\n".join(
    [
        "Type a program to trace it. Tab completes, the arrow keys and Ctrl-R recall.",
        *(f"{name:<10}{meaning}" for name, meaning in COMMANDS.items()),
    ]
)


class ProgramCompleter(Completer):
    """Completes the names of functions that return the type needed at the cursor."""

    def __init__(self, world: World) -> None:
        self.world = world

    def get_completions(self, document: Document, complete_event: CompleteEvent) -> Iterator[Completion]:
        text = document.text_before_cursor
        word = re.split(r"[(),\s]", text)[-1]
        for choice in COMMANDS if text.startswith(":") else self._functions(text.removesuffix(word)):
            if choice.startswith(word):
                yield Completion(choice, -len(word))

    def _functions(self, before: str) -> list[str]:
        try:
            parse_program(before, self.world)
        except ProgramError as error:
            if error.position == len(before):
                functions = self.world.catalogue.functions
                return [f.token + "(" * bool(f.inputs) for f in functions if f.name in error.expected]
        return []


def interact(scene: Scene, world: World) -> None:
    """Run each input line until the input ends. No prompt is shown if the input is a pipe."""
    terminal = sys.stdin.isatty()
    if terminal:
        click.echo(f"{scene.listing()}\n\n{HELP}")
    runs: list[Execution] = []
    for line in (
        _typed(PromptSession(PROMPT, completer=ProgramCompleter(world)).prompt) if terminal else sys.stdin
    ):
        if line.strip() == ":quit":
            return
        try:
            if line.strip():
                click.echo(_reply(line.rstrip(), scene, world, runs))
        except InputError as error:
            if terminal and isinstance(error, ProgramError) and str(error).startswith("column"):
                click.echo(" " * (len(PROMPT) + (error.position or 0)) + "^", err=True)
            click.echo(f"Error: {error}", err=True)


def _typed(prompt: Callable[[], str]) -> Iterator[str]:
    while True:
        try:
            yield prompt()
        except KeyboardInterrupt:
            continue  # Ctrl-C drops the line, as in a shell
        except EOFError:
            return


def _reply(line: str, scene: Scene, world: World, runs: list[Execution]) -> str:
    match line.strip():
        case ":scene":
            return scene.listing()
        case ":help":
            return HELP
        case ":compare":
            if len(runs) < 2:
                raise InputError("run two programs first")
            return str(compare(runs[-2], runs[-1]))
        case command if command.startswith(":"):
            raise InputError(f"unknown command {command!r}; choose from {', '.join(COMMANDS)}")
    runs.append(execute(line, scene, world))
    return str(runs[-1])
