"""``mgn app``, as a process of its own, in a real browser."""

import csv
import http.client
import json
import os
import random
import re
import socket
import subprocess
import sys
from contextlib import contextmanager
from urllib.parse import quote

import networkx as nx
import pytest

import mgn
from mgn.experiments.demo import PICTURE

expect = pytest.importorskip("playwright.sync_api").expect
expect.set_options(timeout=120_000)  # the first job loads a model
MARKUP = "<img src=x onerror='top.ran=1'><b>${top.ran=1}{{7}}"


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


@contextmanager
def running(folder):
    port = free_port()
    command = [sys.executable, "-m", "mgn", "app", "--no-open", "--port", str(port)]
    settings = os.environ | {"TMPDIR": str(folder), "GRADIO_ALLOWED_PATHS": str(folder)}
    settings |= {
        "http_proxy": f"http://127.0.0.1:{port}",
        "no_proxy": "",
    }  # the app itself, which is no proxy
    with subprocess.Popen(command, cwd=folder, env=settings, stdout=subprocess.PIPE, text=True) as process:
        try:
            assert process.stdout.readline() == f"The page is at http://127.0.0.1:{port}/\n"
            yield port
        finally:
            process.terminate()
    assert process.returncode == 0 and not list(folder.glob("mgn-app-*"))


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    return tmp_path_factory.mktemp("home")


@pytest.fixture(scope="module")
def port(home):
    pytest.importorskip("gradio")
    with running(home) as port:
        yield port


@pytest.fixture
def page(browser, port, screen):
    """It may ask no other host for anything, and may run no script of a user's."""
    page, address, asked = browser.new_page(viewport=screen), f"http://127.0.0.1:{port}/", []
    page.on("request", lambda request: asked.append(request.url))
    page.goto(address)
    yield page
    assert page.evaluate("window.ran ?? 0") == 0
    assert page.evaluate("document.documentElement.scrollWidth") <= screen["width"]
    page.close()
    assert [url for url in asked if not url.removeprefix("blob:").startswith((address, "data:"))] == []


def upload(page, place, path):
    page.locator(f"#{place} input[type=file]").set_input_files(path)
    page.locator(f"#{place} .file-preview").wait_for()


def press(page, name):
    page.get_by_role("button", name=name).click()


def test_long_work_names_its_stage(browser, port):
    page = browser.new_page()
    page.goto(f"http://127.0.0.1:{port}/")
    page.get_by_role("combobox", name="Model").click()
    page.get_by_role("option", name="clevr-exact").click()  # which no other test has loaded
    page.evaluate("""() => new MutationObserver(() => window.seen += document.body.innerText)
        .observe(document.body, {subtree: true, childList: true, characterData: true})""")
    press(page, "Answer the question")
    expect(page.frame_locator("#answer iframe").locator("#answer strong")).to_have_text("2")
    assert re.search("Loading the model|Reading demo.png|Answering", page.evaluate("window.seen"))
    page.close()


def test_asking_and_then_debugging(page):
    press(page, "Answer the question")
    answer = page.frame_locator("#answer iframe")
    expect(answer.locator("#answer")).to_contain_text("Answer: 2 confidence")
    expect(answer.locator("#correspondence")).to_be_visible()
    answer.locator("h1 span", has_text="blue ball").hover()
    expect(answer.get_by_role("status")).to_have_text("#0 large blue metal sphere")

    page.get_by_role("tab", name="Debug").click()
    program = page.get_by_role("textbox", name="Program")
    assert program.input_value().startswith("count(filter_shape[cube](relate[right](")
    for _ in range(5):  # for a moment after an answer, the page may put its program back
        program.fill("count(relate[left](#1)")
        page.wait_for_timeout(700)
        if program.input_value() == "count(relate[left](#1)":
            break
    press(page, "Run the program")
    expect(page.locator("#trace [role=alert]")).to_contain_text("column")
    program.fill("count(relate[left](#1))")
    program.press("Shift+Enter")
    trace = page.frame_locator("#trace iframe")
    expect(trace.locator("#answer strong")).to_have_text("1")
    for objects in ("#1 large purple metal cube", "#0 large blue metal sphere"):
        trace.get_by_role("button", name="Next step").press("Enter")
        expect(trace.get_by_role("status")).to_have_text(objects)


def test_uploads_captions_and_bad_input(page, tmp_path):
    answer, alert = page.frame_locator("#answer iframe"), page.locator("#answer [role=alert]")
    text = page.get_by_role("textbox", name="Question or caption")
    (broken := tmp_path / "<b>&lt;broken.png").write_bytes(PICTURE.read_bytes()[:500])
    upload(page, "source", broken)
    press(page, "Answer the question")
    expect(alert).to_contain_text("&lt;broken.png: ")  # Gradio drops "<" and ">" from a name
    assert "mgn-app" not in alert.inner_text() and alert.locator("*").count() == 0

    page.locator("#source").get_by_role("button", name="Clear").click()
    scenes = mgn.make_scenes(3, split="val")
    mgn.write_scenes(tmp_path / "scenes.json", scenes)
    upload(page, "source", tmp_path / "scenes.json")
    text.fill("How many things are there?")
    text.press("Enter")
    expect(alert).to_contain_text("scenes.json: holds 3 scenes")
    page.get_by_role("textbox", name="Which scene").fill("<b>2")
    text.press("Enter")
    expect(alert).to_contain_text("not '<b>2'")
    page.get_by_role("textbox", name="Which scene").fill("2")
    text.press("Enter")
    expect(answer.locator("#answer strong")).to_have_text(str(len(scenes[2].objects)))

    page.get_by_label("A picture of shapes").click()
    expect(text).to_have_value("How many cubes are right of the blue ball?")
    for caption, truth in (("There is a purple cube.", "true"), ("There is a yellow cube.", "false")):
        text.fill(caption)
        press(page, "Judge the caption")
        expect(answer.locator("#answer strong")).to_have_text(truth)
    text.fill(f"Is there a cube {MARKUP}?")
    text.press("Enter")
    expect(answer.locator("h1")).to_have_text(f"Is there a cube {MARKUP}?")

    page.get_by_role("combobox", name="Model").click()
    page.get_by_role("option", name="deal", exact=True).click()
    press(page, "Answer the question")
    expect(answer.locator("#word-weights")).to_be_visible()


def test_markup_in_a_scenes_labels_stays_text(page, tmp_path):
    box = {"x": 0, "y": 0, "w": 9, "h": 9, "attributes": [], "relations": []}
    cat = box | {"name": "cat", "attributes": ["<i>x"], "relations": [{"name": "<u>on", "object": "2"}]}
    graph = {"1": {"width": 20, "height": 20, "objects": {"1": cat, "2": box | {"name": "<b>mat"}}}}
    (tmp_path / "graph.json").write_text(json.dumps(graph))
    upload(page, "source", tmp_path / "graph.json")
    page.get_by_role("textbox", name="Question or caption").fill("What is the cat on?")
    press(page, "Answer the question")
    answer = page.frame_locator("#answer iframe")
    expect(answer.locator("body")).to_contain_text("<b>mat")
    assert answer.locator("b, i, u").count() == 0


def test_matching_two_files(page, tmp_path):
    graph = nx.relabel_nodes(nx.frucht_graph(), {0: MARKUP.replace(" ", "/")})  # it has no symmetry
    partner = {
        str(name): f"n{new}" for name, new in zip(graph, random.Random(0).sample(range(12), 12), strict=True)
    }
    nx.write_graphml(graph, tmp_path / "<i>a.graphml")
    (tmp_path / "b.txt").write_text("".join(f"{partner[str(a)]} {partner[str(b)]}\n" for a, b in graph.edges))

    page.get_by_role("tab", name="Match").click()
    press(page, "Match the graphs")
    expect(page.locator("#match [role=alert]")).to_contain_text("give two graphs")
    upload(page, "first", tmp_path / "<i>a.graphml")
    upload(page, "second", tmp_path / "b.txt")
    press(page, "Match the graphs")
    expect(page.locator("#match strong")).to_contain_text("12 pairs keep 18 edges")
    assert page.locator("#match img").evaluate("image => image.decode().then(() => image.naturalWidth)")
    assert set(page.locator("#match td:first-child").all_text_contents()) == set(partner)
    with page.expect_download() as download:
        press(page, "Download the pairs")
    with download.value.path().open() as file:
        assert {row["source"]: row["target"] for row in csv.DictReader(file)} == partner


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
    post(
        "/gradio_api/queue/join", {"fn_index": 0, "session_hash": "s", "data": [given, given, False, "", ""]}
    )
    connection = http.client.HTTPConnection("127.0.0.1", port)
    connection.request("GET", "/gradio_api/queue/data?session_hash=s")
    assert b"This page fetches nothing." in connection.getresponse().read()
