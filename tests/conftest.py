import os
from pathlib import Path

import pytest
from click.testing import CliRunner
from hypothesis import settings

from mgn.cli.main import main

# The suite runs in two processes; more threads than cores only slows torch down.
os.environ.setdefault("OMP_NUM_THREADS", "1")

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=100)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def data():
    """The folder of real data that MGN_DATA names. Tests that need it skip without it."""
    folder = os.environ.get("MGN_DATA")
    if not folder or not Path(folder).is_dir():
        pytest.skip("MGN_DATA names no folder")
    return Path(folder)


@pytest.fixture(scope="session")
def cli():
    """Call the command line in this process; the result has exit_code, stdout and stderr."""
    return lambda *arguments: CliRunner().invoke(main, [str(a) for a in arguments], catch_exceptions=False)
