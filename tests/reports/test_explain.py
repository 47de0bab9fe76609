import io
import random
import re
from dataclasses import replace
from types import SimpleNamespace

import networkx as nx
import numpy as np
import pytest
from PIL import Image

import mgn
from executor.scene import Scene, SceneObject
from mgn.datasets.regions import Regions
from mgn.experiments.demo import GRAPH, PICTURE
from mgn.reasoners.deal.reasoner import DEAL, Weights
from mgn.reasoners.deal.settings import DEALConfig, DEALSettings, RegionSpec
from mgn.reports.explain import explain, explain_program, preview
from mgn.synthesis.render.picture import render
from mgn.synthesis.scenes import make_scene
from tests.executor.samples import ROW, scene_of

QUESTION = "How many spheres are left of the green cylinder?"
MARKUP = (
    "Is there a red <script>window.ran = 1</script> cube\"'></title><img src=x onerror='window.ran = 1'>?"
)


@pytest.fixture(scope="module")
def model():
    return mgn.load()


@pytest.fixture
def page(browser, screen):
    """A page that may neither fail nor ask for anything."""
    page, faults = browser.new_page(viewport=screen), []
    page.on("pageerror", lambda error: faults.append(error))
    page.on("request", lambda request: faults.append(request.url))
    yield page
    page.close()
    assert not faults


def lit(page, panel="#scene"):
    return page.locator(f"{panel} .lit").evaluate_all("marks => marks.map(mark => +mark.dataset.object)")


def panels(explanation):
    return re.findall(r'<section id="([\w-]+)"', explanation.html)


def test_pointing_and_the_keyboard_light_up_objects(page, model):
    page.set_content(explain(ROW, QUESTION, model).html)
    assert page.locator("#answer strong").inner_text() == "1"
    assert lit(page) == []

    page.locator("h1 span", has_text="green cylinder").hover()
    assert lit(page) == lit(page, "#scene-graph svg") == [2]
    assert (
        page.locator("#scene .lit .frame").evaluate("frame => getComputedStyle(frame).strokeWidth") == "4px"
    )
    page.locator("#program tr", has_text="relate[left]").hover()
    assert lit(page) == [0, 1]
    page.locator("#answer").hover()
    assert lit(page) == []

    page.keyboard.press("Tab")
    assert lit(page) == [0]
    assert page.get_by_role("status").inner_text() == "#0 large blue metal sphere"
    for _ in range(
        5 + len(ROW.objects)
    ):  # past a phrase, the answer, the objects and two buttons, to the step `scene`
        page.keyboard.press("Tab")
    assert lit(page) == [0, 1, 2, 3, 4]
    page.keyboard.press("Escape")
    assert lit(page) == []


def test_markup_in_a_question_stays_text_in_a_notebook_too(page, model):
    explanation = explain(ROW, MARKUP, model)
    page.set_content(explanation.html)
    assert page.locator("h1").text_content() == page.title() == MARKUP
    assert page.evaluate("[window.ran ?? 0, document.scripts.length, document.images.length]") == [0, 1, 0]

    page.set_content(explanation._repr_html_())
    frame = page.frame_locator("iframe")
    assert frame.locator("h1").text_content() == MARKUP
    frame.locator("#scene [data-object='3']").focus()
    assert lit(frame) == [3]


def test_an_image_is_embedded_with_a_frame_for_each_object(model):
    html = explain(render(make_scene(random.Random(0), max_objects=3)).image, QUESTION, model).html
    assert html.count("data:image/jpeg;base64,") == 1
    assert html.count('class="frame"') == 3


def test_a_reasoner_gets_the_panels_of_the_stages_that_it_has(model):
    class Guesser:
        world, prediction = mgn.CLEVR, mgn.Prediction("yes")

        def predict(self, examples):
            return [self.prediction]

    assert panels(explain(ROW, QUESTION, model)) == [
        "scene",
        "program",
        "correspondence",
        "text-graph",
        "scene-graph",
    ]
    assert panels(explain(ROW, QUESTION, Guesser())) == ["scene", "scene-graph"]
    exact = mgn.load("clevr-exact").config
    graphless = type(model)(replace(exact, settings=replace(exact.settings, encoder="none", beam=1)))
    assert {"text-graph", "correspondence"} & set(panels(explain(ROW, QUESTION, graphless))) == {"text-graph"}

    Guesser.prediction = mgn.Prediction(None, mgn.parse_program("query_color(unique(scene))"), "too many")
    html = explain(ROW, QUESTION, Guesser()).html
    assert all(text in html for text in ("No answer: too many", "FAILED", "not run"))


def test_empty_scenes_and_questions_about_nothing(model):
    assert "<strong>0</strong>" in explain(scene_of([]), "How many cubes are there?", model).html
    assert "correspondence" not in panels(explain(ROW, "Why?", model))


def shares(page, panel):
    return page.locator(f"{panel} tr").evaluate_all(
        "rows => rows.map(row => [...row.cells].slice(0, 2).map(cell => cell.textContent))"
    )


def test_deal_shows_the_weights_of_the_words_and_objects_that_it_read(page):
    region_spec = RegionSpec("scenes", features=15, positions=4)
    deal = DEAL(DEALConfig(mgn.CLEVR, DEALSettings(regions=4), region_spec, ("how", "many"), ("1", "2")))
    weights, explanation = deal.weigh(mgn.Example(QUESTION, ROW)), explain(ROW, QUESTION, deal)
    assert panels(explanation) == ["scene", "word-weights", "region-weights", "answers"]
    page.set_content(explanation.html)
    assert page.locator("#word-weights li").all_text_contents() == [
        f"{word}{weight:.0%}" for word, weight in zip(("how", "many"), weights.word_weights, strict=True)
    ]
    assert shares(page, "#region-weights") == [
        [ROW.describe(index), f"{weights.region_weights[index]:.0%}"] for index in range(4)
    ]
    assert page.locator("#scene text").last.text_content() == "#4"  # beyond what the model saw
    page.locator("#region-weights tr").nth(2).hover()
    assert lit(page) == [2]

    assert "There are none" in explain(scene_of([]), QUESTION, deal).html
    assert "No answer: the model knows none" in explain(ROW, "Why?", deal).html


def test_a_detectors_regions_are_drawn_where_they_lie_and_markup_stays_text(page):
    found = Regions(np.zeros((2, 1)), np.array([[0.25, 0.5, 0.5, 0.75], [0, 0, 1, 1]]))

    class Looker:
        world = mgn.CLEVR
        detector = SimpleNamespace(regions=lambda image: found)

        def predict(self, examples):
            return [mgn.Prediction(MARKUP)]

        def weigh(self, example):
            return Weights((MARKUP,), np.ones(1), found, np.array([0.75, 0.25]), {MARKUP: 0.5})

    explanation = explain(Image.new("RGB", (200, 100)), QUESTION, Looker())
    assert explanation.scene is None and explanation.prediction.warning is None
    page.set_content(explanation.html)
    inner = page.locator("#scene [data-object='0'] .frame")
    assert [float(inner.get_attribute(side)) for side in ("x", "y", "width", "height")] == [120, 120, 120, 60]
    inner.hover()
    assert lit(page, "#region-weights") == [0]
    assert shares(page, "#region-weights") == [["region #0", "75%"], ["region #1", "25%"]]
    assert shares(page, "#answers") == [[MARKUP, "50%"]]
    assert page.locator("#word-weights li span").text_content() == MARKUP
    assert page.evaluate("[window.ran ?? 0, document.scripts.length, document.images.length]") == [0, 1, 0]


@pytest.fixture(scope="module")
def between(model):
    return explain(
        PICTURE, "How many things are left of the red cylinder and right of the purple cube?", model
    )


def test_a_phrase_and_the_opened_page_show_the_objects_that_were_counted(page, between):
    page.set_content(between.html)
    green = page.locator("#scene .frame").evaluate_all(
        """frames => frames.filter(frame => getComputedStyle(frame).stroke == "rgb(18, 183, 106)")
                           .map(frame => +frame.parentNode.dataset.object)"""
    )
    assert sorted(green) == [2, 3, 4, 5] and page.locator("#answer strong").inner_text() == "4"
    page.locator("h1 span", has_text="things").hover()
    assert lit(page) == green


def test_tab_reaches_every_row_of_the_heat_map(page, between):
    page.set_content(between.html)
    page.locator("#program tbody tr").last.focus()
    reached = []
    for _ in range(
        8
    ):  # things, as a mention and a word; red cylinder, red, cylinder; purple cube, purple, cube
        page.keyboard.press("Tab")
        assert page.evaluate("Boolean(document.activeElement.closest('#correspondence'))")
        reached.append(lit(page))
    assert reached[0] == reached[1] != [] and reached[2:] == [[6]] * 3 + [[1]] * 3


def test_nothing_is_cut_off(page, screen, between):
    page.set_content(between.html)
    page.locator("#program tbody tr").first.focus()
    overflowing = """all => all.filter(one => one.clientWidth && one.scrollWidth > one.clientWidth + 1)
                               .map(one => one.outerHTML.slice(0, 80))"""
    assert page.locator("html, section, div, p, li, td").evaluate_all(overflowing) == []
    assert page.locator("#hint").is_visible()
    status = page.get_by_role("status")
    assert status.inner_text().startswith(between.scene.describe(6))
    assert status.evaluate("one => one.scrollHeight <= one.clientHeight + 1")
    assert page.locator("#program tbody td").last.bounding_box()["width"] > 250
    for panel, said in (
        ("correspondence", "purple cube"),
        ("text-graph", "right"),
        ("scene-graph", "rubber"),
    ):
        assert page.locator(f"#{panel}").get_by_text(said).locator("visible=true").count()


def test_labels_leave_other_objects_in_view(page, between):
    page.set_content(between.html)
    frames, labels = (
        np.array([list(one.bounding_box().values()) for one in page.locator(f"#scene {part}").all()])
        for part in (".frame", "text")
    )
    ends = np.minimum((labels[:, :2] + labels[:, 2:])[:, None], frames[:, :2] + frames[:, 2:])
    covered = (ends - np.maximum(labels[:, None, :2], frames[:, :2])).clip(0).prod(2) / frames[:, 2:].prod(1)
    assert covered[~np.eye(len(frames), dtype=bool)].max() < 0.05


def test_relations_that_are_not_drawn_are_listed(page, model):
    explanation = explain(
        PICTURE, "How many things are left of the red cylinder and behind the small red ball?", model
    )
    scene, (things, *others) = explanation.scene, explanation.prediction.references
    page.set_content(explanation.html)
    count = len(things.objects) * len(others)
    assert count > 8 and len(scene.objects) == 7
    note = page.locator("#scene-graph .note").inner_text()
    assert f"speaks of {count} of" in note and note.count(";") == count - 8


def test_a_step_that_never_ran_says_so(page, model):
    example = mgn.Example("", ROW)
    page.set_content(explain_program(model, example, None, "query_color(unique(scene))").html)
    page.get_by_role("button", name="Next step").click()
    assert lit(page) == [0, 1, 2, 3, 4]
    for _ in range(2):
        page.keyboard.press("Enter")
    assert page.get_by_role("status").inner_text() == "This step did not run"


def test_the_theme_follows_the_system(page, between):
    page.set_content(between.html)
    levels = {}
    for scheme in ("light", "dark"):
        page.emulate_media(color_scheme=scheme)
        levels[scheme] = np.median(
            Image.open(io.BytesIO(page.locator("#scene-graph").screenshot())).convert("L")
        )
    assert levels["dark"] < 50 and levels["light"] > 200


def test_the_objects_that_decided_are_found_through_the_matcher(model):
    """The graph says "couch" and "lying on", where the question says "sofa" and "on"."""
    names = {"cat1": "cat", "cat2": "cat", "couch1": "couch", "couch2": "couch", "rug": "rug"}
    graph = nx.DiGraph([("cat1", "rug", {"label": "on"}), ("cat2", "couch2", {"label": "lying on"})])
    graph.add_nodes_from((node, {"name": name}) for node, name in names.items())
    explanation = explain(graph, "Is there a cat on a sofa?", model)
    assert explanation.prediction.answer == "yes"
    assert {explanation.scene.objects[index].id for index in explanation.objects} == {"cat2", "couch2"}


def test_a_graph_without_boxes_is_laid_out_with_no_name_hidden(page):
    triples = [(f"shelf {i // 4}", "holding", f"box {i}") for i in range(12)]
    page.set_content(preview("Shelves", mgn.load_scene(triples)))
    assert page.locator("#scene .relation text").all_text_contents() == ["holding"] * 12
    boxes = np.array([list(one.bounding_box().values()) for one in page.locator("#scene .frame").all()])
    ends = np.minimum((boxes[:, :2] + boxes[:, 2:])[:, None], boxes[:, :2] + boxes[:, 2:])
    overlaps = (ends > np.maximum(boxes[:, None, :2], boxes[:, :2])).all(2)
    assert np.array_equal(overlaps, np.eye(15, dtype=bool))


def test_the_setting_is_not_drawn_as_an_object(model):
    html = explain(GRAPH, "What is the cat on?", model).html
    assert "The setting is indoors" in html and 'data-object="8"' not in html and "8 objects: #0" in html


def test_a_photograph_shows_only_the_deciding_boxes_until_a_step_is_pointed_at(page, model):
    chances = {"cat": 0.9}, {"cat": 0.7}, {"desk": 0.9}, {"desk": 0.8}
    objects = tuple(
        SceneObject(labels=labels, box=(20 * place, 0, 20 * place + 15, 15))
        for place, labels in enumerate(chances)
    )
    scene = Scene(objects, parsed=True, edges=((0, "on", 2, 0.9), (0, "on", 3, 0.8), (1, "on", 3, 0.7)))
    program = "exist(filter[desk](objects[on](filter[cat](scene))))"
    explanation = explain_program(model, mgn.Example("", scene), Image.new("RGB", (80, 40)), program)
    page.set_content(explanation.html)
    frames = page.locator("#scene .frame").locator("visible=true")
    assert explanation.objects == (0, 2) and frames.count() == 2
    page.locator("#program tbody tr").first.focus()
    assert frames.count() == 4
