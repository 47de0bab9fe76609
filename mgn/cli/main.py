"""The ``mgn`` command: finds the sub-commands, and turns bad input into one line and exit status 1."""

import atexit
import errno
import gc
import importlib
import io
import os
import pkgutil
import sys
from typing import Any

import click

import mgn
from mgn.cli import commands
from mgn.cli.options import Interrupted
from mgn.cli.warning_lines import warnings_as_lines
from programs.errors import InputError

_OBJECTS_BETWEEN_COLLECTIONS = 50_000
_ADVICE: dict[Any, str] = {
    **dict.fromkeys((errno.ENOSPC, errno.EDQUOT, errno.EFBIG), "; make room, and run the same command again"),
    errno.EROFS: "; write to another place",
    errno.EACCES: "; change its permissions, or name another place",
}


class _Commands(click.Group):
    """Imports a command's module only when it is needed."""

    def main(self, *arguments: Any, **settings: Any) -> Any:
        if isinstance(sys.stdout, io.TextIOWrapper):  # Windows redirects in an encoding that lacks most signs
            sys.stdout.reconfigure(errors="backslashreplace")
        # By default the cycle collector spends a second on all that torch imports, and more at exit.
        gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
        atexit.register(gc.freeze)
        return super().main(*arguments, **settings)

    def list_commands(self, ctx: click.Context) -> list[str]:
        return [module.name.replace("_", "-") for module in pkgutil.iter_modules(commands.__path__)]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.list_commands(ctx):
            return None
        return importlib.import_module(f"{commands.__name__}.{cmd_name.replace('-', '_')}").command

    def invoke(self, ctx: click.Context) -> Any:
        try:
            with warnings_as_lines():
                return super().invoke(ctx)
        except InputError as error:
            raise click.ClickException(" ".join(str(error).splitlines())) from None
        except KeyboardInterrupt:
            resumes = ctx.invoked_subcommand in ("predict", "parse")
            raise Interrupted(f"interrupted{'; repeat the command to resume' * resumes}") from None
        except BrokenPipeError:
            raise  # click exits quietly when a reader such as `head` closes the pipe
        except OSError as error:
            place = f"{error.filename}: " if error.filename else ""
            bare = error.strerror == os.strerror(error.errno or 0)  # else it brings its own advice
            advice = _ADVICE.get(error.errno, "") if bare else ""
            raise click.ClickException(f"{place}{error.strerror or error}{advice}") from None


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "show_default": True})
@click.version_option(mgn.__version__, prog_name="mgn")
def main() -> None:
    """Compositional visual question answering with multimodal graph networks."""
