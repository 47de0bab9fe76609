import runpy
import subprocess
import sys

import pytest

from tests.executor.test_docs import ROOT, blocks


@pytest.mark.parametrize("page", ["matching.md", "explain.md"])
def test_the_snippets_own_assertions_hold(page):
    code = "\n".join(blocks(page, "python"))
    assert "assert" in code
    exec(code, {})


def test_the_matching_example_runs_without_spacy():
    code = "import runpy, sys; runpy.run_path(sys.argv[1]); assert 'spacy' not in sys.modules"
    script = ROOT / "examples/match_graphs.py"
    printed = subprocess.run([sys.executable, "-c", code, script], check=True, capture_output=True, text=True)
    untrained, fitted = printed.stdout.splitlines()
    assert untrained == "{'C': 'C2', 'O': 'O2', 'OH': 'O1'} leaving ['N1', 'C1']"
    pairs = ("'cat': 'chat'", "'dog': 'chien'", "'horse': 'cheval'", "'cow': 'vache'", "'fox': 'renard'")
    assert sum(pair in fitted for pair in pairs) == 3


def test_the_caption_example_finds_just_one_direction_true(capsys):
    runpy.run_path(str(ROOT / "examples/caption_truth.py"))
    verdicts = [line.split()[0] for line in capsys.readouterr().out.splitlines()[3:]]
    assert verdicts[0] == "True"
    assert sorted(verdicts[1:3]) == ["False", "True"]
