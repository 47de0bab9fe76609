"""The README and the pages under docs/. The contributing page says which kinds of code block are run."""

import re
import shlex
import subprocess
import sys
from pathlib import Path

import click
import pytest

import mgn
from mgn.cli.main import main
from mgn.experiments import closure
from mgn.training.mgn.presets import PRESETS, make_recipe
from tests.test_interface import commands

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
RELEASED = ROOT / "tests/format-2/manual"  # the code that the manual of 0.2 showed
BLOCK = re.compile(r"(?s)(?:Save this as `([^`]+)`:\n\n)?```(\w*)\n(.*?)```")


def steps(page):
    """The blocks to follow, as pairs of a kind and a text. The kind is a language, or a file to write."""
    blocks = [(name or language, text) for name, language, text in BLOCK.findall(page.read_text("utf-8"))]
    kinds = ["sh", "console"]
    if page.name != "pictures.md":  # its Python needs the hub's models, and runs with the photograph tests
        kinds.append("python")
    return [(kind, text) for kind, text in blocks if kind in kinds or "." in kind]


def without_decimals(text):
    """A confidence may be rounded differently on another processor."""
    return re.sub(r"0\.\d+", "0.", text)


@pytest.fixture(scope="module")
def load_once():
    """Like `mgn.load`, but the pages share one copy of the default model, which saves time."""
    load, default = mgn.load, mgn.load()
    return lambda *arguments, **options: load(*arguments, **options) if arguments or options else default


@pytest.fixture
def follow(cli, tmp_path, monkeypatch, load_once):
    """Runs the steps of a page in an empty folder."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(mgn, "load", load_once)

    def follow_steps(some):
        variables = {}
        for kind, text in some:
            lines = text.replace("\\\n", "").splitlines(keepends=True)
            if kind == "python":
                exec(text, variables)
            elif kind == "sh":
                for line in lines:
                    result = cli(*shlex.split(line)[1:])
                    assert result.exit_code == 0, result.output
            elif kind == "console":
                printed = cli(*shlex.split(lines[0].removeprefix("$ mgn "))).output
                assert without_decimals(printed) == without_decimals("".join(lines[1:]))
            else:
                Path(kind).write_text(text, "utf-8")

    return follow_steps


@pytest.fixture
def short_runs(monkeypatch):
    """Makes the guides' two long commands quick: tuning only learns words, and CLOSURE gets few scenes."""
    skipped = ["tagger.steps", "answers.steps", "rehearsal", "graph_paraphrases", "search"]
    settings = dict.fromkeys(skipped, 0) | {"rounds": 1, "grounding.steps": 15}
    monkeypatch.setitem(PRESETS, "tune-general", make_recipe("tune-general", settings))
    monkeypatch.setattr(closure, "_MADE_SCENES", 3)


@pytest.mark.parametrize("page", [page for page in PAGES if steps(page)], ids=lambda page: page.name)
def test_the_examples_work_outside_the_checkout(page, follow, short_runs):
    assert all("assert" in text for kind, text in steps(page) if kind == "python")
    follow(steps(page))


def test_every_guide_has_an_example_that_is_run():
    """The app is the exception: its command runs until it is stopped, and it has browser tests."""
    assert [page.name for page in ROOT.glob("docs/guides/*.md") if not steps(page)] == ["app.md"]


@pytest.mark.parametrize("page", sorted(RELEASED.glob("*.md")), ids=lambda page: page.name)
def test_the_released_manuals_snippets_still_run(page, follow, tmp_path, monkeypatch):
    """Final steps that today's manual repeats, apart from the folder examples/, have already run above."""
    todays = {step for other in PAGES for step in steps(other)}
    needed = [(kind, text) for kind, text in steps(page) if "pip install" not in text]
    while needed and (needed[-1][0], needed[-1][1].replace("examples/", "")) in todays:
        needed.pop()
    for name in ("mgn", "examples"):  # that manual was written for the root of a checkout
        (tmp_path / name).symlink_to(ROOT / name)
    if page.name in ("data.md", "debugging.md"):
        monkeypatch.chdir(ROOT / "examples/debugging")
    follow(needed)


def test_the_released_manuals_names_commands_and_flags_still_exist():
    calls = set(commands(main, "mgn"))
    flags = {call.split()[-1] for call in calls}
    names = {f"mgn.{name}" for name in mgn.__all__}
    shown = (RELEASED / "shown.txt").read_text("utf-8").splitlines()
    assert sorted(set(shown) - calls - flags - names) == []


def test_the_site_builds_with_every_public_name_and_loads_nothing_from_elsewhere(tmp_path):
    subprocess.run([sys.executable, "-m", "mkdocs", "build", "-q", "-d", tmp_path], cwd=ROOT, check=True)
    reference = (tmp_path / "reference/api.html").read_text("utf-8")
    assert sorted(re.findall(r'<h2 id="[\w.]+\.(\w+)"', reference)) == sorted(mgn.__all__)
    for page in tmp_path.rglob("*.html"):
        assert not re.search(r'<(script|link|img)[^>]*="(https?:)?//', page.read_text("utf-8"))


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CHANGELOG.md"], ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(
        r"\]\((?!https:)([^)#\s]*)#?([^)\s]*)\)", re.sub(r"(?s)```.*?```|`.*?`", "", page.read_text("utf-8"))
    ):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", target.read_text("utf-8"))
            assert anchor in [re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-") for text in headings]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_commands_shown_have_those_options(page):
    text = page.read_text("utf-8").replace("\\\n", "")
    blocks = "".join(re.findall(r"(?s)```.*?```", text))
    in_blocks = re.findall(r"(?m)(?:^|^\$ | -m )mgn ([a-z][^\n#]*)", blocks)
    for call in in_blocks + re.findall(r"`mgn ([a-z][^`\n#]*)", text):
        command, words = main, call.split()
        while words and isinstance(command, click.Group):
            if (inner := command.get_command(click.Context(command), words[0])) is None:
                break
            command, words = inner, words[1:]
        known = {name for parameter in command.params for name in parameter.opts + parameter.secondary_opts}
        assert command is not main and set(re.findall(r"--[a-z-]+", call)) <= known, call
