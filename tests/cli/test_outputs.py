"""No command replaces what it reads, and each writes where and as it is told."""

import csv
import errno
import fcntl
import json
import os
import shlex
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import click
import pytest

import mgn
from mgn.cli.main import main
from mgn.cli.paths import OUTPUTS
from mgn.io.encoding import table_row
from mgn.io.model_folder import SHIPPED

QUESTIONS, SCENES = "data/questions/CLEVR_val_questions.json", "data/scenes/CLEVR_val_scenes.json"
IMAGE, BOTH = "data/images/val/CLEVR_val_000000.png", f"--questions {QUESTIONS} --scenes {SCENES}"
MODEL = "model/config.json", "model/weights.safetensors"
TRAINING = f"--train-questions folder/metrics.jsonl --train-scenes {SCENES}"
# Each call ends in an option that names an output; then come the inputs to try there.
CALLS = {
    "align a.txt b.svg --out": ("a.txt", "link.txt", "hard.txt"),
    "align a.txt b.svg --draw": ("b.svg",),
    "caption-truth run --parser model/config.json --out": ("model",),
    "caption-truth train --world model/config.json --out": ("model",),
    f"closure ablate {TRAINING} --out": ("folder",),
    f"closure run --train {TRAINING} --out": ("folder",),
    "closure run --data data/closure --images data/images --draw": (IMAGE,),
    "cogent run --data data --draw": (IMAGE,),
    "cogent run --parser model/config.json --out": ("model",),
    "cogent sweep --parser model/config.json --out": ("model",),
    "data convert --questions q.h5 --out": ("q.h5", "q_vocab.json"),
    f"data convert --questions {QUESTIONS} --vocabulary q_vocab.json --out": ("q.h5",),
    "data convert --scenes data/scenes --out": (SCENES,),
    "data make --world model/config.json --out": ("model",),
    "data regions folder/regions.f32 --out": ("folder",),
    f"data submission --questions {QUESTIONS} --predictions a.txt --out": (QUESTIONS, "a.txt"),
    "eval --data data --pixels --model model --mistakes": (QUESTIONS, SCENES, IMAGE, *MODEL),
    f"eval --questions q.h5 --scenes {SCENES} --mistakes": ("q_vocab.json",),
    "exec --questions q.h5 --scenes data/scenes --out": ("q.h5", "q_vocab.json", SCENES),
    f"explain {IMAGE} 'Is there a cube?' --model model --out": (IMAGE, *MODEL),
    f"gqa ablate {BOTH} {TRAINING} --out": ("folder",),
    "ground b.svg 'a cube' --draw": ("b.svg",),
    "parse images data/images --parser model --out": (IMAGE, *MODEL),
    "parse images data/images --draw": (IMAGE,),
    "parse questions q.h5 --out": ("q.h5", "q_vocab.json"),
    "parse text 'a cube' --world a.txt --out": ("a.txt",),
    "parse text 'a cube' --world b.svg --draw": ("b.svg",),
    "predict --data data --pixels --model model --out": (QUESTIONS, IMAGE, *MODEL),
    f"predict --questions q.h5 --scenes {SCENES} --out": ("q.h5", "q_vocab.json", SCENES),
    f"predict --questions {QUESTIONS} --regions folder --out": ("folder/regions.f32",),
    f"train --questions folder/metrics.jsonl --scenes {SCENES} --out": ("folder",),
    f"train deal --questions folder/metrics.jsonl --scenes {SCENES} --out": ("folder",),
    f"train everyday --humans folder/metrics.jsonl {BOTH} --out": ("folder",),
    f"train photos --questions folder/metrics.jsonl --images data/images --scenes {SCENES} --out": (
        "folder",
    ),
    "train parser --images data/images --scenes folder/metrics.jsonl --out": ("folder",),
}
PREDICT = "predict", *BOTH.split(), "--out"


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("inputs")
    mgn.make_data(folder / "data", train=0, val=2, per_scene=3, images=True)
    mgn.convert_questions(folder / QUESTIONS, folder / "q.h5")
    shutil.copytree(SHIPPED / "clevr", folder / "model")
    for name in ("a.txt", "b.svg", "folder/metrics.jsonl", "folder/regions.f32"):
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text("1 2\n")
    return folder


@pytest.fixture
def here(files, tmp_path, monkeypatch):
    shutil.copytree(files, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    (tmp_path / "link.txt").symlink_to("a.txt")
    (tmp_path / "hard.txt").hardlink_to("a.txt")
    return tmp_path


def writers(command, path=()):
    yield from ((*path, parameter.opts[0]) for parameter in command.params if parameter.name in OUTPUTS)
    if isinstance(command, click.Group):
        context = click.Context(command)
        for name in command.list_commands(context):
            yield from writers(command.get_command(context, name), (*path, name))


def test_no_command_replaces_one_of_its_inputs(cli, here):
    calls = list(map(shlex.split, CALLS))
    for *names, option in writers(main):
        assert any(call[: len(names)] == names and call[-1] == option for call in calls), (names, option)
    before = {path: path.read_bytes() for path in here.rglob("*") if path.is_file()}
    for call, inputs in zip(calls, CALLS.values(), strict=True):
        for target in inputs:
            assert "would replace an input" in cli(*call, target).stderr, (call, target)
    assert "among the shipped models" in cli(*PREDICT, SHIPPED / "clevr/new.json").stderr
    assert {path: path.read_bytes() for path in here.rglob("*") if path.is_file()} == before


def test_an_earlier_output_among_the_inputs_may_be_replaced(cli, here):
    assert [cli("predict", "--data", "data", "--out", "data/p.jsonl").exit_code for _ in range(2)] == [0, 0]


def test_links_and_pipes_are_written_through(cli, here):
    cli(*PREDICT, "plain.jsonl")
    wanted = (here / "plain.jsonl").read_bytes()
    (here / "out.jsonl").symlink_to("folder/real.jsonl")
    cli(*PREDICT, "out.jsonl")
    assert (here / "out.jsonl").is_symlink() and (here / "folder/real.jsonl").read_bytes() == wanted
    os.mkfifo("pipe")
    with ThreadPoolExecutor() as pool:
        read = pool.submit((here / "pipe").read_bytes)
        cli(*PREDICT, "pipe")
        assert read.result() == wanted and (here / "pipe").is_fifo()


def test_standard_output_gets_the_records_alone_and_keeps_what_it_had(here):
    with (here / "log").open("ab") as log:
        log.write(b"{}\n")
        log.flush()
        subprocess.run(
            [sys.executable, "-m", "mgn", "exec", *BOTH.split(), "--out", "/dev/stdout"],
            stdout=log,
            check=True,
        )
    assert len(list(map(json.loads, (here / "log").read_text().splitlines()))) == 1 + 6


def test_a_table_is_written_as_one_and_read_back(cli, here):
    cli(*PREDICT, "p.csv")
    rows = list(csv.DictReader((here / "p.csv").read_text().splitlines()))
    assert [row["answer"] for row in rows] == [question.answer for question in mgn.read_questions(QUESTIONS)]
    assert json.loads(cli("eval", *BOTH.split(), "--predictions", "p.csv", "--json").stdout)["right"] == 6
    assert "not as a table" in cli("parse", "images", IMAGE, "--out", "s.csv").stderr


def test_each_cell_that_a_spreadsheet_would_run_is_escaped():
    formulas = ["=1+1", "@SUM(A1)", "@name", "+1+1", "-A1+1", " =A1", "-x"]
    assert table_row(formulas, ",") == ",".join(f"'{cell}" for cell in formulas) + "\n"
    assert table_row(["-1", "+2.5", -3, "a-b", None], ",") == "-1,+2.5,-3,a-b,\n"


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--out locked.csv", "locked.csv: is read-only"),
        ("--out a.txt/pairs.csv", "a.txt is a file"),
        ("--out closed/new/pairs.csv", "closed is read-only"),
        ("--draw closed/pairs.svg", "closed is read-only"),
        ("--draw pairs.png", "must end in .svg"),
        ("--draw pairs.svg", "at most 400 nodes"),
    ],
)
def test_an_output_that_cannot_be_written_is_found_before_the_work(cli, here, monkeypatch, options, cause):
    (here / "long.txt").write_text("".join(f"{node} {node + 1}\n" for node in range(400)))
    (here / "locked.csv").write_text("old")
    (here / "locked.csv").chmod(0o444)
    (here / "closed").mkdir()
    monkeypatch.setattr(
        os, "access", lambda path, _: not str(path).endswith("closed")
    )  # root may write anywhere
    monkeypatch.setattr(mgn, "match", lambda *_, **__: pytest.fail("the work was begun"), raising=False)
    result = cli("align", "long.txt", "long.txt", *options.split())
    assert result.exit_code == 1 and cause in result.stderr and (here / "locked.csv").read_text() == "old"


@pytest.mark.parametrize("code", [errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP])
def test_a_file_system_without_locks_will_do(cli, here, monkeypatch, code):
    def flock(*_):
        raise OSError(code, os.strerror(code))

    monkeypatch.setattr(fcntl, "flock", flock)
    assert cli(*PREDICT, "p.txt").exit_code == 0 and len((here / "p.txt").read_text().split()) == 6


def test_a_full_disk_under_an_h5_file_is_one_line(here):
    program = "import resource as r; r.setrlimit(r.RLIMIT_FSIZE, (4000, 4000)); import mgn.__main__"
    call = [
        sys.executable,
        "-B",
        "-c",
        program,
        "data",
        "convert",
        "--questions",
        QUESTIONS,
        "--out",
        "new.h5",
    ]
    result = subprocess.run(call, capture_output=True, text=True, check=False)
    assert result.returncode == 1 and "make room" in result.stderr and not list(here.glob("*new*"))


def test_the_vocabulary_gives_each_tokens_arity(files):
    vocabulary = json.loads((files / "q_vocab.json").read_text())

    def arity(token):
        return (
            0
            if token == "scene"
            else 2
            if token.startswith(("equal", "union", "inter", "less", "greater"))
            else 1
        )

    assert vocabulary["program_token_arity"] == {
        token: arity(token) for token in vocabulary["program_token_to_idx"]
    }
