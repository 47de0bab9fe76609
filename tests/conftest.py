import gc
import os
from pathlib import Path

import pytest
from click.testing import CliRunner
from hypothesis import settings

from mgn.cli.main import main
from tests.browser import open_browser

# The suite runs in two processes; more threads than cores only slows torch down.
os.environ.setdefault("OMP_NUM_THREADS", "1")

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=100)
settings.load_profile("seeded")


def pytest_collection_modifyitems(items):
    """Long files go first, so that both processes end together.

    The manual's examples compile the graph solver, so they run well before the other tests that need it.
    Otherwise both processes might compile it at once, where one could have read the other's cache.
    """
    first = ("test_manual.py", "training", "reasoners", "perception", "tests")
    rank = {name: place for place, name in enumerate(first)}
    items.sort(key=lambda item: rank.get(item.path.name, rank.get(item.path.parent.name, len(first))))
    # All is imported by now, and the collector would walk it again and again.
    gc.freeze()
    gc.set_threshold(20_000)


@pytest.hookimpl(optionalhook=True)
def pytest_xdist_make_scheduler(config, log):
    """Under ``--dist loadfile``, treat the app's tests as one file, so that its server starts only once."""
    from xdist.scheduler import LoadFileScheduling

    class Scheduling(LoadFileScheduling):
        def _split_scope(self, nodeid):
            return "tests/app" if nodeid.startswith("tests/app/") else super()._split_scope(nodeid)

    return Scheduling(config, log) if config.getvalue("dist") == "loadfile" else None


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


@pytest.fixture(scope="module")
def browser():
    with open_browser() as browser:
        yield browser


@pytest.fixture(params=[(1280, 800), (375, 740)], ids=["laptop", "phone"])
def screen(request):
    return dict(zip(("width", "height"), request.param, strict=True))
