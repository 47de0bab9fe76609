"""``mgn app``, as a process of its own, in a real browser. The tests share one server and one page."""

import csv
import http.client
import json
import os
import random
import re
import socket
import subprocess
import sys
import zipfile
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread
from urllib.parse import quote

import networkx as nx
import numpy as np
import pytest
from PIL import Image

import mgn
from mgn.experiments.demo import GRAPH, PICTURE

expect = pytest.importorskip("playwright.sync_api").expect
expect.set_options(timeout=120_000)  # the first job loads a model, and the first match may compile the solver
MARKUP = "<img src=x onerror='top.ran=1'><b>${top.ran=1}{{7}}"
LAPTOP, PHONE = {"width": 1366, "height": 768}, {"width": 390, "height": 844}
SHAPES, ROOM = "A picture of shapes", "A living room's graph"
# The command, on a disk that is full whenever the hub's client writes a download.
APP = """
import errno, os, huggingface_hub.file_download
def write(*_, **__):
    raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
huggingface_hub.file_download.http_get = write
from mgn.cli.main import main
main()
"""


class Hub(BaseHTTPRequestHandler):
    """A stand-in for the model hub. While it is down, it hangs up without an answer."""

    is_up = False

    def do_HEAD(self):
        if Hub.is_up:
            self.send_response(200)
            for name, value in {"X-Repo-Commit": "0" * 40, "ETag": '"1"', "Content-Length": 2}.items():
                self.send_header(name, value)
            self.end_headers()

    def log_message(self, *_):
        pass


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    return tmp_path_factory.mktemp("home")


@pytest.fixture(scope="module")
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


class App:
    """What a user does on the page."""

    def __init__(self, page):
        self.page = page
        self.answer, self.trace = page.frame_locator("#answer iframe"), page.frame_locator("#trace iframe")
        self.text = page.get_by_role("textbox", name="Question or caption")
        self.program = page.get_by_role("textbox", name="Program")
        self.model, self.scene = (page.get_by_role("combobox", name=name) for name in ("Model", "Scene"))
        self.alert = page.locator("#answer [role=alert]")

    def tab(self, name):
        self.page.get_by_role("tab", name=name, exact=True).click()

    def button(self, name):
        return self.page.get_by_role("button", name=name, exact=True)

    def choose(self, dropdown, option):
        dropdown.click()
        self.page.get_by_role("option", name=option, exact=True).click()

    def sample(self, title):
        radio = self.page.get_by_role("radio", name=title)
        if not radio.is_checked():
            radio.click()
            expect(self.answer.locator("h1")).to_have_text(title)

    def upload(self, path, box="source"):
        """Replaces the file that is there, if any."""
        if (clear := self.page.locator(f"#{box}").get_by_role("button", name="Clear")).count():
            clear.click()
            if box == "source":
                expect(self.answer.locator("h1")).to_have_text(SHAPES)
        self.page.locator(f"#{box} input[type=file]").set_input_files(path)
        self.page.locator(f"#{box} .file-preview").wait_for()
        if box == "source":
            expect(self.page.get_by_role("radio", checked=True)).to_have_count(0)

    def ask(self, text, button="Ask"):
        self.text.fill(text)
        self.button(button).click()
        expect(self.answer.locator("header:has(#answer) h1")).to_have_text(text)
        return self.answer.locator("#answer strong").inner_text()

    def framed(self):
        return sorted(self.answer.locator("#scene .answer[data-object] text").all_text_contents())

    def match(self, **files):
        self.tab("Match networks")
        for box, path in files.items():
            self.upload(path, box)
        expect(self.page.locator("#match .hint")).to_contain_text("Upload two networks")
        self.button("Match").click()

    def column(self, table, number):
        return self.page.locator(f"#{table} [data-row][data-col='{number}']")


@pytest.fixture(scope="module")
def shared(browser, port):
    """The page may ask no other host for anything."""
    page, address, asked = browser.new_page(), f"http://127.0.0.1:{port}/", []
    page.set_default_timeout(120_000)
    page.on("request", lambda request: asked.append(request.url))
    page.goto(address)
    yield App(page)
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


def test_each_source_gets_the_right_model_without_choosing(app):
    app.sample(ROOM)
    app.choose(app.model, "gqa")
    assert app.ask("What animal is on the sofa?") == "cat"
    app.sample(SHAPES)
    expect(app.model).to_have_value("everyday")
    assert app.ask("How many cylinders are there?") == "3"
    app.choose(app.model, "deal")
    app.ask("Is there a cube?")
    expect(app.answer.locator("#word-weights")).to_be_visible()


def test_a_yes_or_no_or_a_superlative_frames_the_objects_that_decided_it(app):
    app.sample(ROOM)
    assert app.ask("Is the mug on the table?") == "no"
    assert app.framed() == ["#2 mug", "#4 table"]
    assert app.ask("Is the cat on the sofa?") == "yes"
    assert app.framed() == ["#0 couch", "#3 cat"]
    assert app.ask("What is the largest object?") == "couch"
    assert app.framed() == ["#0 couch"]


def test_a_false_caption_shows_the_claim_that_failed_with_its_objects(app):
    app.sample(ROOM)
    caption = "A woman is sitting on the sofa and the cat is on the table."
    assert app.ask(caption, "Check as a caption") == "false"
    failed = app.answer.locator("#claims .false")
    expect(failed).to_contain_text("False: “the cat is on the table.”")
    expect(failed.locator(".chip")).to_have_text(["#3 cat", "#4 table"])
    assert app.framed() == ["#3 cat", "#4 table"]


def test_a_scene_graph_is_drawn_before_anything_is_asked(app):
    app.upload(GRAPH)
    expect(app.answer.locator("h1")).to_have_text(GRAPH.name)
    objects = list(json.loads(GRAPH.read_text())["1"]["objects"].values())
    names = app.answer.locator("#scene [data-object] text").all_text_contents()
    assert sorted(names) == [f"#{index} {item['name']}" for index, item in enumerate(objects)]
    frames = [app.answer.locator(f"#scene [data-object='{index}'] .frame") for index in range(len(objects))]
    for side, field in (("x", "x"), ("y", "y"), ("width", "w"), ("height", "h")):
        drawn = [float(frame.get_attribute(side)) for frame in frames]
        assert np.corrcoef(drawn, [item[field] for item in objects])[0, 1] > 0.999
    expect(app.answer.locator("#scene [data-ends='3 0'] text")).to_have_text("lying on")
    expect(app.answer.locator("#scene [data-ends='1 2'] text")).to_be_visible()


@pytest.mark.parametrize("size", [LAPTOP, PHONE], ids=["laptop", "phone"])
def test_the_answer_is_in_view_and_nothing_covers_it(app, size):
    app.page.set_viewport_size(size)
    app.sample(SHAPES)
    app.page.evaluate("scrollTo(0, 0)")
    assert app.ask(f"How many {'cubes' if size is PHONE else 'blocks'} are right of the blue ball?") == "2"
    answer, picture = app.answer.locator("#answer"), app.answer.locator("#scene svg")
    expect(answer).to_be_in_viewport(ratio=1)
    expect(picture).to_be_in_viewport(ratio=0.99)
    app.answer.locator("h1 span", has_text="blue ball").hover()
    status = app.answer.get_by_role("status")
    expect(status).to_have_text("#0 large blue metal sphere")
    above = picture.bounding_box()
    assert status.bounding_box()["y"] >= above["y"] + above["height"] > answer.bounding_box()["y"]


def test_another_upload_clears_the_result_the_trace_and_the_scene_number(app, tmp_path):
    scenes = mgn.make_scenes(3)
    mgn.write_scenes(tmp_path / "three.json", scenes)
    mgn.write_scenes(tmp_path / "two.json", scenes[:2])
    app.upload(tmp_path / "three.json")
    app.choose(app.scene, "2")
    expect(app.answer.locator("h1")).to_have_text("three.json, scene 2 (CLEVR_train_000002.png)")
    assert app.ask("How many things are there?") == str(len(scenes[2].objects))
    app.tab("Debug")
    expect(app.program).to_have_value("count(scene)")
    app.button("Run").click()
    expect(app.trace.locator("#program")).to_be_visible()

    app.tab("Ask")
    app.upload(tmp_path / "two.json")
    expect(app.answer.locator("h1")).to_have_text("two.json, scene 0 (CLEVR_train_000000.png)")
    expect(app.scene).to_have_value("0")
    expect(app.text).to_have_value("How many things are there?")
    app.tab("Debug")
    expect(app.trace.locator("h1")).to_have_text("two.json, scene 0 (CLEVR_train_000000.png)")
    expect(app.program).to_have_value("")


def test_a_file_of_the_wrong_kind_is_named_with_what_to_do_on_the_page(app, tmp_path):
    with zipfile.ZipFile(tmp_path / "scenes.zip", "w") as archive:
        archive.write(GRAPH, GRAPH.name)
    app.upload(tmp_path / "scenes.zip")
    expect(app.alert).to_have_text(
        "Error: scenes.zip: is a ZIP archive; unpack it, and give one of the files in it"
    )

    (edges := tmp_path / "edges.txt").write_text("a b\nb a\nb c\nc d\nd c\nd e\n")
    app.match(first=PICTURE, second=edges)
    alert = app.page.locator("#match [role=alert]")
    expect(alert).to_contain_text("demo.png: is a PNG picture; give a file that lists nodes and edges")
    app.match(first=edges)
    expect(alert).to_contain_text("tick “Edges have a direction” under Options")
    assert "--" not in alert.inner_text()


def test_a_trace_lists_the_object_that_a_later_step_took(app, tmp_path):
    (tmp_path / "faint.csv").write_text("subject,relation,object,probability\ncat,on,sofa,0.4\n")
    app.upload(tmp_path / "faint.csv")
    app.tab("Debug")
    app.program.fill("describe[name](the(subjects[on](filter[sofa](scene))))")
    app.program.press("Enter")
    expect(app.trace.locator("#answer strong")).to_have_text("cat")
    step = app.trace.locator("#program tr", has_text="subjects[on]")
    expect(step).to_contain_text(re.compile(r"1 object: #0 cat \(0\.[34]\d\)"))
    app.program.fill("")


def test_a_program_is_written_from_examples_and_typed_text_is_kept(app):
    app.sample(ROOM)
    app.tab("Debug")
    app.page.get_by_text("Functions, with examples").click()
    entry = app.page.locator("#functions dl > div", has_text="The first object in an order")
    entry.get_by_role("button").click()
    expect(app.program).to_have_value("extreme[large](scene)")
    expect(app.trace.locator("#about")).to_contain_text("#0 couch")
    app.page.get_by_text("Functions, with examples").click()

    app.program.fill(typed := "count(filter[black](scene)")
    app.button("Run").click()
    expect(app.page.locator("#trace [role=alert]")).to_contain_text("column")
    app.tab("Ask")
    assert app.ask("How many cats are there?") == "1"
    app.tab("Debug")
    expect(app.button("Use the answer's program")).to_be_enabled()
    expect(app.program).to_have_value(typed)
    app.button("Use the answer's program").click()
    expect(app.program).to_have_value("count(filter_name[cats](scene))")


def test_a_scene_file_is_searched_and_a_hit_is_opened(app, tmp_path):
    rows = [
        "image_id,subject,relation,object",
        "1,cat,on,sofa",
        "2,dog,under,sofa",
        "3,dog,on,sofa",
        "3,cup,on,desk",
    ]
    (tmp_path / "rooms.csv").write_text("\n".join(rows))
    app.upload(tmp_path / "rooms.csv")
    app.tab("Search")
    app.page.get_by_role("textbox", name="Description").fill("a dog on a sofa")
    app.button("Search").click()
    expect(app.page.locator("#hits [role=status]")).to_contain_text("true of 1 of the 3 scenes")
    best = app.page.locator(".hits li").first
    assert sorted(best.locator(".answer[data-object] text").all_text_contents()) == ["#0 dog", "#1 sofa"]
    best.get_by_role("button").click()
    expect(app.answer.locator("#answer strong")).to_have_text("true")
    expect(app.answer.locator("#objects")).to_contain_text("desk")


def test_markup_stays_text(app, tmp_path):
    (broken := tmp_path / "<b>&lt;broken.png").write_bytes(PICTURE.read_bytes()[:500])
    app.upload(broken)
    expect(app.alert).to_contain_text("&lt;broken.png: is damaged")  # Gradio drops "<" and ">" from a name
    assert "mgn-app" not in app.alert.inner_text()

    box = {"x": 0, "y": 0, "w": 9, "h": 9, "attributes": [], "relations": []}
    cat = box | {"name": "cat", "attributes": ["<i>x"], "relations": [{"name": "<u>on", "object": "2"}]}
    graph = {"1": {"width": 20, "height": 20, "objects": {"1": cat, "2": box | {"name": MARKUP}}}}
    (tmp_path / "graph.json").write_text(json.dumps(graph))
    app.upload(tmp_path / "graph.json")
    expect(app.answer.locator("#objects")).to_contain_text(MARKUP)
    assert app.answer.locator("b, i, u, img").count() == 0
    app.text.fill(f"Is there a cat {MARKUP}?")
    app.text.press("Enter")
    expect(app.answer.locator("h1")).to_have_text(f"Is there a cat {MARKUP}?")
    app.tab("Search")
    app.page.get_by_role("textbox", name="Description").fill("a cat")
    app.button("Search").click()
    expect(app.page.locator(".hits")).to_contain_text(MARKUP)
    assert app.page.locator("#hits img, #functions img").count() == 0


def test_the_first_photograph_says_why_its_models_cannot_be_downloaded(app, tmp_path):
    pytest.importorskip("transformers")
    noise = np.random.default_rng(0).integers(256, size=(60, 80, 3), dtype=np.uint8)
    Image.fromarray(noise).save(tmp_path / "photo.jpg")
    app.upload(tmp_path / "photo.jpg")
    expect(app.answer.locator("#scene image")).to_be_visible()
    app.text.fill("Is there a cat?")
    app.button("Ask").click()
    expect(app.alert).to_contain_text("could not be fetched from the Hugging Face hub; check the internet")
    assert "--" not in app.alert.inner_text()

    Hub.is_up = True
    app.button("Ask").click()
    expect(app.alert).to_contain_text(re.compile("models.hub: No space left on device .* make room"))
    app.sample(SHAPES)
    assert app.ask("How many balls are there?") == "2"


def test_seeds_and_a_prior_settle_a_symmetric_match(app, tmp_path):
    files = {
        "first": "a b\nb c\nc d\n",
        "second": "w x\nx y\ny z\n",
        "seeds": "a z\n",
        "prior": "a w 9\nb x 7\n",
    }
    paths = {box: tmp_path / f"{box}.txt" for box in files}
    for box, text in files.items():
        paths[box].write_text(text)
    for hint, partners in (("seeds", "zyxw"), ("prior", "wxyz")):
        app.match(**{box: paths[box] for box in ("first", "second", hint)})
        expect(app.page.locator("#match")).to_contain_text(f"{hint}.txt: ")
        expect(app.column("pairs", 1)).to_have_count(4)
        shown = zip(*(app.column("pairs", side).all_inner_texts() for side in (0, 1)), strict=True)
        assert {a.strip(): b.strip() for a, b in shown} == dict(zip("abcd", partners, strict=True))
        app.page.locator(f"#{hint}").get_by_role("button", name="Clear").click()


def test_the_verdict_is_in_words_and_the_pairs_have_names_and_can_be_sorted_and_searched(app, tmp_path):
    first = nx.frucht_graph()  # which has no symmetry
    second = nx.relabel_nodes(first, {node: f"v{(5 * node + 3) % 12:02}" for node in first})
    nx.set_node_attributes(first, {node: "gene " + "abcdefghijka"[node] for node in first}, "name")
    second.add_edge("v03", extra := MARKUP.replace(" ", "/"))
    nx.write_graphml(first, tmp_path / "a.graphml")
    nx.write_edgelist(second, tmp_path / "b.txt", data=False)
    app.match(first=tmp_path / "a.graphml", second=tmp_path / "b.txt")
    verdict = app.page.locator(".verdict")
    expect(verdict.locator("h2")).to_have_text("The first network fits into the second exactly.")
    for said in (
        "12 pairs",
        "keep 18 of the first network's 18 edges",
        "score is",
        "probability that it is right",
    ):
        expect(verdict).to_contain_text(said)
    assert verdict.locator("img").evaluate("image => image.decode().then(() => image.naturalWidth)")
    expect(app.column("unmatched", 0)).to_contain_text([extra])

    pairs = app.page.locator("#pairs")
    pairs.get_by_role("columnheader", name="Second").get_by_role("button").click()
    app.page.get_by_role("menuitem", name="Sort descending").click()
    expect(app.column("pairs", 1).first).to_contain_text("v11")
    pairs.get_by_placeholder("Search").fill("gene c")
    expect(app.column("pairs", 1)).to_have_text([re.compile("v01")])
    expect(app.column("pairs", 0)).to_contain_text(["gene c (2)"])
    with app.page.expect_download() as download:
        app.button("Download the pairs").click()
    with download.value.path().open() as file:
        found = {row["source"]: row["target"] for row in csv.DictReader(file)}
    assert found == {str(node): f"v{(5 * node + 3) % 12:02}" for node in first}


def test_a_long_match_shows_its_progress_and_can_be_cancelled(app, tmp_path):
    for seed in (0, 1):
        nx.write_edgelist(
            nx.gnm_random_graph(3000, 12000, random.Random(seed)), tmp_path / f"{seed}.txt", data=False
        )
    app.match(first=tmp_path / "0.txt", second=tmp_path / "1.txt")
    app.page.wait_for_function("""() => {
        const share = document.querySelector("#match").innerText.match(/[0-9.]+%/);
        if (share) (window.shares ??= new Set()).add(share[0]);
        return window.shares?.size >= 4;
    }""")
    expect(app.button("Match")).to_be_disabled()
    app.button("Cancel").click()
    expect(app.page.locator("#match [role=status]")).to_have_text("The match was cancelled.")
    expect(app.button("Match")).to_be_enabled()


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
