"""Imports run one way. `lint-imports` holds the layers; this holds every single module."""

import grimp
import networkx as nx

from tests.test_packaging import PACKAGES


def circles(*packages):
    """Groups of modules that import each other, even if only inside functions or for type checking."""
    graph = grimp.build_graph(*packages, cache_dir=None)
    imports = nx.DiGraph(
        {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}
    )
    return [sorted(group) for group in nx.strongly_connected_components(imports) if len(group) > 1]


def test_no_modules_import_each_other():
    assert circles(*PACKAGES) == []


def test_a_hidden_circle_is_found(tmp_path, monkeypatch):
    sources = {
        "__init__": "",
        "first": "def late():\n    import knot.second",
        "second": "from typing import TYPE_CHECKING\nif TYPE_CHECKING:\n    import knot.first",
    }
    (tmp_path / "knot").mkdir()
    for name, source in sources.items():
        (tmp_path / f"knot/{name}.py").write_text(source)
    monkeypatch.syspath_prepend(tmp_path)
    assert circles("knot") == [["knot.first", "knot.second"]]
