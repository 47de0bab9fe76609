"""Matching networks on the page, in a real browser."""

import csv
import random
import re

import networkx as nx

from mgn.experiments.demo import PICTURE
from tests.app.page import MARKUP, expect


def test_a_file_that_is_no_network_is_named_with_what_to_do_on_the_page(app, tmp_path):
    (edges := tmp_path / "edges.txt").write_text("a b\nb a\nb c\nc d\nd c\nd e\n")
    app.match(first=PICTURE, second=edges)
    alert = app.page.locator("#match [role=alert]")
    expect(alert).to_contain_text("demo.png: is a PNG picture; give a file that lists nodes and edges")
    app.match(first=edges)
    expect(alert).to_contain_text("tick “Edges have a direction” under Options")
    assert "--" not in alert.inner_text()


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
