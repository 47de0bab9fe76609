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
from tests.test_interface import commands

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
TUTORIAL = ROOT / "docs/tutorial.md"
RELEASED = ROOT / "tests/format-2/manual"  # the code that the manual of 0.2 showed
every_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def blocks(page, language):
    return [code for _, code in steps(ROOT / page, language)]


def steps(page, languages):
    return re.findall(rf"(?s)```({languages})\n(.*?)```", page.read_text("utf-8"))


def steps_to_run(page):
    """The tutorial's commands make what its Python reads. Its first step installs."""
    return steps(page, "sh|python")[1:] if page.name == "tutorial.md" else steps(page, "python")


@pytest.fixture
def follow(cli, tmp_path, monkeypatch):
    """Runs steps of a page in the folder that it assumes, and returns the results of the commands."""

    def follow_steps(page, some):
        for name in ("mgn", "examples"):
            (tmp_path / name).symlink_to(ROOT / name)
        in_examples = page.name == "debugging.md" or page == RELEASED / "data.md"
        monkeypatch.chdir(ROOT / "examples/debugging" if in_examples else tmp_path)
        variables, results = {}, []
        for language, code in some:
            if language == "python":
                exec(code, variables)
            else:
                results += [cli(*shlex.split(line)[1:]) for line in code.replace("\\\n", "").splitlines()]
        assert [result.stderr for result in results if result.exit_code] == []
        return results

    return follow_steps


# The page on photographs needs the hub's models.
RUN_PAGES = [page for page in PAGES if steps(page, "python") and page.name != "photographs.md"]


@pytest.mark.parametrize("page", [page for page in RUN_PAGES if page != TUTORIAL], ids=lambda page: page.name)
def test_the_snippets_own_assertions_hold(page, follow):
    assert "assert" in "".join(blocks(page, "python"))
    follow(page, steps_to_run(page))


def test_the_tutorial_runs_from_top_to_bottom(follow, tmp_path):
    results = follow(TUTORIAL, steps_to_run(TUTORIAL))
    assert len(results) == 5 and results[0].stdout.split()[:2] == ["answer", "2"]
    assert len((tmp_path / "runs/pairs.csv").read_text().splitlines()) == 1 + 77


@pytest.mark.parametrize("page", sorted(RELEASED.glob("*.md")), ids=lambda page: page.name)
def test_the_released_manuals_snippets_still_run(page, follow):
    """Those that today's manual has word for word run above, and here only if a later one needs them."""
    todays = {step for other in RUN_PAGES for step in steps_to_run(other)}
    needed = steps_to_run(page)
    while needed and needed[-1] in todays:
        needed.pop()
    follow(page, needed)


def test_the_released_manuals_names_commands_and_flags_still_exist():
    calls = set(commands(main, "mgn"))
    flags = {call.split()[-1] for call in calls}
    names = {f"mgn.{name}" for name in mgn.__all__}
    shown = (RELEASED / "shown.txt").read_text("utf-8").splitlines()
    assert sorted(set(shown) - calls - flags - names) == []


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
