"""``mgn app``, as a process of its own. All tests of this folder share one server and one page."""

import os
import socket
import subprocess
import sys
from http.server import ThreadingHTTPServer
from threading import Thread

import pytest

from tests.app.hub import Hub
from tests.browser import LAPTOP, open_browser

# The command, on a disk that is full whenever the hub's client writes a download.
APP = """
import errno, os, huggingface_hub.file_download
def write(*_, **__):
    raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
huggingface_hub.file_download.http_get = write
from mgn.cli.main import main
main()
"""


@pytest.fixture(scope="package")
def browser():
    with open_browser() as browser:
        yield browser


@pytest.fixture(scope="package")
def home(tmp_path_factory):
    return tmp_path_factory.mktemp("home")


@pytest.fixture(scope="package")
def port(home):
    pytest.importorskip("gradio")
    with socket.create_server(("127.0.0.1", 0)) as server:
        port = server.getsockname()[1]
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as hub:
        Thread(target=hub.serve_forever, daemon=True).start()
        settings = {name: value for name, value in os.environ.items() if not name.startswith("HF_")} | {
            "TMPDIR": str(home),
            "GRADIO_ALLOWED_PATHS": str(home),
            "HF_HOME": str(home / "models"),
            "HF_ENDPOINT": f"http://127.0.0.1:{hub.server_port}",
            "http_proxy": f"http://127.0.0.1:{port}",  # the app itself, which is no proxy
            "no_proxy": "",
        }
        command = [sys.executable, "-c", APP, "app", "--no-open", "--port", str(port)]
        with subprocess.Popen(command, cwd=home, env=settings, stdout=subprocess.PIPE, text=True) as process:
            try:
                assert process.stdout.readline() == f"The page is at http://127.0.0.1:{port}/\n"
                yield port
            finally:
                process.terminate()
        hub.shutdown()
    assert process.returncode == 0 and not list(home.glob("mgn-app-*"))


@pytest.fixture(scope="package")
def shared(browser, port):
    """The page may ask no other host for anything."""
    from tests.app.page import App  # which skips the test if Playwright is missing

    page, address, asked = browser.new_page(), f"http://127.0.0.1:{port}/", []
    page.set_default_timeout(120_000)
    page.on("request", lambda request: asked.append(request.url))
    page.goto(address)
    app = App(page)
    app.tab("Search")  # Gradio drops what is typed in the first milliseconds after it builds a tab.
    yield app
    page.close()
    assert [url for url in asked if not url.removeprefix("blob:").startswith((address, "data:"))] == []


@pytest.fixture
def app(shared):
    """The page may run no script of a user's, and may not be wider than the screen."""
    page = shared.page
    page.set_viewport_size(LAPTOP)
    shared.tab("Scenes and pictures")
    shared.tab("Ask")
    yield shared
    assert page.evaluate("window.ran ?? 0") == 0
    assert page.evaluate("document.documentElement.scrollWidth") <= page.viewport_size["width"]
