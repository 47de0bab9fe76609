import re
import runpy
import shlex
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / "docs" / page).read_text("utf-8"), re.DOTALL)


def test_the_debugging_page_shows_real_output(cli, monkeypatch):
    monkeypatch.chdir(ROOT / "examples/debugging")
    calls = blocks("debugging.md", "console")
    assert len(calls) >= 3
    for call in calls:
        command, shown = call.replace("\\\n", "").split("\n", 1)
        assert cli(*shlex.split(command.removeprefix("$ mgn "))).output == shown


@pytest.mark.parametrize(("page", "folder"), [("programs.md", "."), ("debugging.md", "examples/debugging")])
def test_the_snippets_own_assertions_hold(page, folder, monkeypatch):
    monkeypatch.chdir(ROOT / folder)
    code = "\n".join(blocks(page, "python"))
    assert "assert" in code
    exec(code, {})


def test_the_example_mends_its_program(capsys):
    runpy.run_path(str(ROOT / "examples/debug_program.py"))
    assert "(filter_size[large]) of precise: only vague has" in capsys.readouterr().out
