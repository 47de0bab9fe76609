"""Asking about, debugging and searching scenes on the page, in a real browser."""

import json
import re
import zipfile

import numpy as np
import pytest
from PIL import Image

import mgn
from mgn.experiments.demo import GRAPH, PICTURE
from tests.app.hub import Hub
from tests.app.page import MARKUP, ROOM, SHAPES, expect
from tests.browser import LAPTOP, PHONE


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
    app.choose(app.scene, "2 (CLEVR_train_000002.png)")
    expect(app.answer.locator("h1")).to_have_text("three.json, scene 2 (CLEVR_train_000002.png)")
    assert app.ask("How many things are there?") == str(len(scenes[2].objects))
    app.tab("Debug")
    expect(app.program).to_have_value("count(scene)")
    app.button("Run").click()
    expect(app.trace.locator("#program")).to_be_visible()

    app.tab("Ask")
    app.upload(tmp_path / "two.json")
    expect(app.answer.locator("h1")).to_have_text("two.json, scene 0 (CLEVR_train_000000.png)")
    expect(app.scene).to_have_value("0 (CLEVR_train_000000.png)")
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

    app.tab("Ask")
    app.text.fill("")
    app.button("Ask").click()
    expect(app.alert).to_be_visible()
    app.tab("Debug")
    expect(app.button("Use the answer's program")).to_be_disabled()


def test_a_scene_file_is_searched_and_a_hit_is_opened(app, tmp_path):
    rows = [
        "image_id,subject,relation,object",
        "hall,cat,on,sofa",
        "den,dog,under,sofa",
        "study,dog,on,sofa",
        "study,cup,on,desk",
    ]
    (tmp_path / "rooms.csv").write_text("\n".join(rows))
    app.upload(tmp_path / "rooms.csv")
    app.tab("Search")
    app.page.get_by_role("textbox", name="Description").fill("a dog on a sofa")
    app.button("Search").click()
    expect(app.page.locator("#hits [role=status]")).to_contain_text("true of 1 of the 3 scenes")
    best = app.page.locator(".hits li").first
    assert sorted(best.locator(".answer[data-object] text").all_text_contents()) == ["#0 dog", "#1 sofa"]
    app.page.get_by_role("textbox", name="Description").fill("a horse")  # typed, but not searched for
    best.get_by_role("button").click()
    expect(app.answer.locator("#answer strong")).to_have_text("true")
    expect(app.answer.locator("#objects")).to_contain_text("desk")
    expect(app.scene).to_have_value("2 (study)")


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
