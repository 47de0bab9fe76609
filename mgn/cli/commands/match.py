"""``mgn match``, the older name of ``mgn ground``."""

from copy import copy

from mgn.cli.commands import ground

command = copy(ground.command)
command.hidden = True
