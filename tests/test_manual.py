"""The README and the pages under docs/."""

import re
import shlex
import subprocess
import sys
from pathlib import Path

import click
import pytest

import mgn
from mgn.cli.main import main

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
every_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text("utf-8"), re.DOTALL)


@pytest.mark.parametrize(
    ("page", "folder"),
    [
        ("README.md", "."),
        *(
            (f"docs/{name}.md", ".")
            for name in (
                "python",
                "programs",
                "matching",
                "explain",
                "worlds",
                "extending",
                "scene-graphs",
                "everyday",
                "images",
                "evaluation",
            )
        ),
        ("docs/debugging.md", "examples/debugging"),
        ("docs/data.md", "examples/debugging"),
    ],
)
def test_the_snippets_own_assertions_hold(page, folder, monkeypatch):
    monkeypatch.chdir(ROOT / folder)
    code = "\n".join(blocks(page, "python"))
    assert "assert" in code
    exec(code, {})


def test_the_tutorial_runs_from_top_to_bottom(cli, tmp_path, monkeypatch):
    for name in ("mgn", "examples"):
        (tmp_path / name).symlink_to(ROOT / name)
    monkeypatch.chdir(tmp_path)
    text = (ROOT / "docs/tutorial.md").read_text("utf-8").replace("\\\n", "")
    variables, results = {}, []
    for language, code in re.findall(r"(?s)```(sh|python)\n(.*?)```", text)[1:]:  # the first installs
        if language == "python":
            exec(code, variables)
        else:
            results += [cli(*shlex.split(line)[1:]) for line in code.splitlines()]
    assert [result.exit_code for result in results] == [0] * 5
    assert results[0].stdout.split()[:2] == ["answer", "2"]
    assert len((tmp_path / "runs/pairs.csv").read_text().splitlines()) == 1 + 77


def test_the_site_builds_with_every_public_name_and_loads_nothing_from_elsewhere(tmp_path):
    subprocess.run([sys.executable, "-m", "mkdocs", "build", "-q", "-d", tmp_path], cwd=ROOT, check=True)
    reference = (tmp_path / "reference.html").read_text("utf-8")
    assert sorted(re.findall(r'<h2 id="[\w.]+\.(\w+)"', reference)) == sorted(mgn.__all__)
    for page in tmp_path.glob("*.html"):
        assert not re.search(r'<(script|link|img)[^>]*="(https?:)?//', page.read_text("utf-8"))


def test_the_debugging_page_shows_real_output(cli, monkeypatch):
    monkeypatch.chdir(ROOT / "examples/debugging")
    calls = blocks("docs/debugging.md", "console")
    assert len(calls) >= 3
    for call in calls:
        command, shown = call.replace("\\\n", "").split("\n", 1)
        assert cli(*shlex.split(command.removeprefix("$ mgn "))).output == shown


@every_page
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(
        r"\]\((?!https:)([^)#\s]*)#?([^)\s]*)\)", re.sub(r"(?s)```.*?```|`.*?`", "", page.read_text("utf-8"))
    ):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", target.read_text("utf-8"))
            assert anchor in [re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-") for text in headings]


@every_page
def test_the_commands_shown_have_those_options(page):
    text = page.read_text("utf-8").replace("\\\n", "")
    for call in re.findall(r"(?m)(?:^|`|\$ )mgn ([a-z][^`\n#]*)", text):
        command, words = main, call.split()
        while words and isinstance(command, click.Group):
            if (inner := command.get_command(click.Context(command), words[0])) is None:
                break
            command, words = inner, words[1:]
        known = {name for parameter in command.params for name in parameter.opts}
        assert command is not main and set(re.findall(r"--[a-z-]+", call)) <= known, call
