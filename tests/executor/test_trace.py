from xml.etree import ElementTree

import mgn
from executor.debug.comparison import compare
from tests.executor.samples import ROW, scene_of


def cells(html):
    return [[cell.text for cell in row] for row in ElementTree.fromstring(f"<div>{html}</div>").iter("tr")]


def test_the_tree():
    program = "less_than(count(scene), count(same_size(unique(filter_color[gray](scene)))))"
    assert str(mgn.execute(program, ROW)).splitlines() == [
        "   0    ┌ scene                   5 objects: #0 #1 #2 #3 #4",
        "   1  ┌ count                     5",
        "   2  │       ┌ scene             5 objects: #0 #1 #2 #3 #4",
        "   3  │     ┌ filter_color[gray]  1 object: #3 small gray metal sphere",
        "   4  │   ┌ unique                #3 small gray metal sphere",
        "   5  │ ┌ same_size               1 object: #1 small red rubber cube",
        "   6  ├ count                     1",
        "   7  less_than                   no",
        "Answer: no",
    ]


def test_a_failure_in_a_notebook():
    run = mgn.execute("query_size(unique(scene))", ROW)
    assert [row[2] for row in cells(run._repr_html_())] == [
        "value",
        "5 objects: #0 #1 #2 #3 #4",
        "FAILED",
        "not run",
    ]
    assert run.error in run._repr_html_()


def test_markup_in_a_scene_stays_text():
    scene = scene_of(["small <script> metal cube"])
    run = mgn.execute("query_color(unique(scene))", scene)
    results = mgn.pack([run.program], [scene]).run()
    for shown in (scene, run, results, compare(run, run, ("<script>", "b"))):
        assert "<script>" not in shown._repr_html_()
        assert any("<script>" in row for row in cells(shown._repr_html_()))
