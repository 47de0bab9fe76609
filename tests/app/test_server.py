"""What the app's server refuses to do."""

import http.client
import json
import subprocess
import sys
from urllib.parse import quote


def test_it_serves_no_other_file_and_answers_to_no_other_name(port, home):
    def get(path, **headers):
        connection = http.client.HTTPConnection("127.0.0.1", port)
        connection.request("GET", path, headers=headers)
        return connection.getresponse()

    (home / "private.txt").write_text("private")
    assert get("/").status == 200
    assert get(f"/gradio_api/file={quote(str(home / 'private.txt'))}").status == 403
    assert get(f"/gradio_api/file=http://127.0.0.1:{port}/").read() == b"This page fetches nothing."
    assert get("/", Host="elsewhere.example").status == 400


def test_without_the_extra_one_line_says_how_to_install_it():
    code = "import sys; sys.modules['gradio'] = None; from mgn.cli.main import main; main(['app'])"
    result = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=False)
    assert result.returncode == 1 and result.stderr.endswith("run: pip install 'mgn[app]'\n")
    assert result.stderr.count("\n") == 1


def test_an_upload_that_is_a_url_is_not_fetched(port):
    def post(path, body):
        connection = http.client.HTTPConnection("127.0.0.1", port)
        connection.request("POST", path, json.dumps(body), {"Content-Type": "application/json"})
        return connection.getresponse().read()

    given = {"path": f"http://127.0.0.1:{port}/", "meta": {"_type": "gradio.FileData"}}
    connection = http.client.HTTPConnection("127.0.0.1", port)
    connection.request("GET", "/config")
    jobs = json.load(connection.getresponse())["dependencies"]
    job = next(job["id"] for job in jobs if any(event == "upload" for _, event in job["targets"]))
    post("/gradio_api/queue/join", {"fn_index": job, "session_hash": "s", "data": [given, ""]})
    connection.request("GET", "/gradio_api/queue/data?session_hash=s")
    assert b"This page fetches nothing." in connection.getresponse().read()
