"""Training's progress, shown as a bar on a terminal and as occasional lines in a log."""

import sys
from collections.abc import Iterable
from typing import Any

from tqdm import tqdm

_LOG_INTERVAL = 60  # seconds
_LINE = "{desc}: {n_fmt}/{total_fmt} [{elapsed}<{remaining}{postfix}]"


def progress_bar(
    items: Iterable[Any] | None,
    name: str,
    shown: bool,
    total: int | None = None,
    initial: int = 0,
    leave: bool = True,
) -> tqdm:
    """Return a tqdm bar over ``items``, or one to update by hand if they are None.

    If standard error is not a terminal, it writes a line at the start, once a minute, and on `set_postfix`.
    """
    if not shown or sys.stderr.isatty():
        return tqdm(items, name, total, leave, initial=initial, disable=not shown, mininterval=1)
    # With `miniters` fixed, tqdm's monitor thread adds no refreshes of its own.
    return _LogLines(
        items, name, total, False, initial=initial, mininterval=_LOG_INTERVAL, miniters=1, bar_format=_LINE
    )


class _LogLines(tqdm):
    """A bar that writes each state on a new line, and erases nothing."""

    def display(self, msg: str | None = None, pos: int | None = None) -> bool:
        if msg is None:  # tqdm passes a message only to erase the bar
            print(self, file=self.fp, flush=True)
        return False
