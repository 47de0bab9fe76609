"""Fetching from a stand-in for the hub, on a port of our own."""

import errno
import os
from http.server import BaseHTTPRequestHandler, HTTPServer
from threading import Thread

import pytest

from mgn.io.hub import revision_of
from mgn.perception.photographs.hub_models import HubModel

huggingface_hub = pytest.importorskip("huggingface_hub")
CONFIG = b'{"model_type": "bert", "hidden_size": 24}'


class Small(HubModel):
    name, megabytes, files = "google/owlvit-base-patch32", 1, ("config.json",)


@pytest.fixture
def requests(tmp_path, monkeypatch):
    """The paths that were asked for. The first two requests find the hub busy."""
    paths = []

    class Handler(BaseHTTPRequestHandler):
        def do_HEAD(self):
            paths.append(self.path)
            self.send_response(503 if len(paths) <= 2 else 200 if self.path.endswith("/config.json") else 404)
            headers = {"X-Repo-Commit": revision_of(Small.name), "ETag": '"1"', "Content-Length": len(CONFIG)}
            for name, value in headers.items():
                self.send_header(name, value)
            self.end_headers()

        def do_GET(self):
            self.do_HEAD()
            self.wfile.write(CONFIG)

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        Thread(target=server.serve_forever, daemon=True).start()
        endpoint, constants = f"http://127.0.0.1:{server.server_port}", huggingface_hub.constants
        monkeypatch.setenv("NO_PROXY", "127.0.0.1")
        monkeypatch.setattr(constants, "ENDPOINT", endpoint)
        monkeypatch.setattr(
            constants, "HUGGINGFACE_CO_URL_TEMPLATE", endpoint + "/{repo_id}/resolve/{revision}/{filename}"
        )
        monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path))
        huggingface_hub.close_session()
        yield paths
        server.shutdown()
        huggingface_hub.close_session()


def test_a_busy_hub_is_asked_again_for_the_pinned_revision(requests):
    assert Small().load_processor("AutoConfig").hidden_size == 24
    files = [path for path in requests if "/resolve/" in path]
    assert len(files) > 2 and all("/resolve/cbc355fb" in path for path in files)


def test_a_full_disk_is_named_as_the_cause(requests, tmp_path, monkeypatch):
    def write(*_, **__):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr(huggingface_hub.file_download, "http_get", write)
    with pytest.raises(OSError, match="No space left") as caught:
        Small().load_processor("AutoConfig")
    assert caught.value.filename == str(tmp_path)


def test_a_download_that_cannot_fit_is_not_started(requests):
    class Huge(Small):
        megabytes = 10**12

    with pytest.raises(OSError, match=r"1,000,000,000,000 MB are needed.*HF_HOME"):
        Huge().load_processor("AutoConfig")
    assert len(requests) == 1  # which asked whether the hub can be reached
