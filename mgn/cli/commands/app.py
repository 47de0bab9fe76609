"""``mgn app``"""

import signal
import time
from contextlib import suppress

import click

from mgn.cli import options


@click.command()
@click.option(
    "--model", "models", type=options.MODEL, multiple=True, help="Offer this model too. May be repeated."
)
@click.option("--port", type=click.IntRange(1, 65535), help="[default: the first free one from 7860]")
@click.option("--open/--no-open", "open_browser", default=True, help="Open the page in the browser.")
@options.device
def command(models: tuple[str, ...], port: int | None, open_browser: bool, device: str) -> None:
    """Serve a local web page for asking, debugging, searching and matching."""
    from mgn.app.server import serving

    for name in {"SIGTERM", "SIGHUP"}.intersection(dir(signal)):  # so that the uploads are deleted then too
        signal.signal(getattr(signal, name), signal.default_int_handler)
    with serving(models, device, port, open_browser) as address, suppress(KeyboardInterrupt):
        click.echo(f"The page is at {address}\nCtrl-C stops it.")
        while True:
            time.sleep(1)
