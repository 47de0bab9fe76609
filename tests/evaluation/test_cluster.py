"""Predicting and searching on a local Dask cluster of two worker processes, and on two local processes."""

import json
import os
import random
import shutil
import socket
from functools import partial
from pathlib import Path

import joblib
import pytest

import mgn
from mgn.captions import retrieval
from mgn.cli.commands import predict
from mgn.evaluation import answering
from mgn.io.parallel import local
from mgn.io.parallel.mapping import parallel_map
from programs.errors import InputError
from tests.captions.test_real_graphs import made_graph
from tests.io.test_parallel import Square, elsewhere, refuse

distributed = pytest.importorskip("distributed")
dask = pytest.importorskip("dask")

LOOPBACK = {
    "host": "127.0.0.1",
    "dashboard_address": "127.0.0.1:0",
    "scheduler_kwargs": {"dashboard": False},
    "threads_per_worker": 1,
    "silence_logs": 60,
}
PREDICT = "predict", "--questions", "q.jsonl", "--scenes", "s.json", "--out", "p.jsonl"


@pytest.fixture(scope="module")
def client():
    with distributed.LocalCluster(n_workers=2, **LOOPBACK) as cluster, distributed.Client(cluster) as client:
        yield client


@pytest.fixture(scope="module")
def model():
    return mgn.load()


@pytest.fixture
def files(tmp_path, monkeypatch):
    """The paths are relative to a folder that the cluster's workers are not in, so they cannot open them."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(answering, "CHUNK", 4)
    scenes = mgn.make_scenes(4)
    mgn.write_scenes("s.json", scenes.values())
    mgn.write_questions("q.jsonl", questions := mgn.make_questions(scenes, 10))
    return questions


@pytest.fixture
def expected(files, model):
    mgn.predict_file(model, "q.jsonl", "one.jsonl", scenes="s.json")
    predictions = mgn.read_predictions("one.jsonl", files)
    assert [one.answer for one in predictions] == [question.answer for question in files]
    return [pytest.approx(record, abs=1e-5) for record in records("one.jsonl")]


def records(path):
    return [json.loads(line) for line in Path(path).read_text().splitlines()]


def executed(client):
    return client.run(lambda dask_worker: dask_worker.state.executed_count)


def test_a_cluster_writes_what_one_process_does(client, expected, cli):
    shutil.copytree(Path(mgn.__file__).parent / "models/everyday", "only-here")
    before = executed(client)
    result = cli(*PREDICT, "--model", "only-here", "--scheduler", client.scheduler.address)
    assert result.exit_code == 0 and records("p.jsonl") == expected
    done = [count - before[worker] for worker, count in executed(client).items()]
    assert sum(done) == 10 and all(done)


def test_two_local_processes_write_what_one_does(expected, cli, monkeypatch):
    has_room, submit, sent = local._Worker.has_room, local._Worker.submit, []

    def once_loaded(worker):
        """The first process would otherwise answer these few questions alone."""
        worker._preparations[0].result()
        return has_room(worker)

    monkeypatch.setattr(predict, "_LARGE", 1)
    monkeypatch.setattr(local._Worker, "has_room", once_loaded)
    monkeypatch.setattr(local._Worker, "submit", lambda *given: sent.append(1) or submit(*given))
    assert cli(*PREDICT, "--workers", 2).exit_code == 0
    assert 0 < len(sent) < 10 and records("p.jsonl") == expected


def test_a_cluster_finds_what_one_process_does(client, model, monkeypatch):
    monkeypatch.setattr(retrieval, "_BATCH_COST", 2000)
    monkeypatch.setattr(retrieval, "_SPARE", 0)  # The hits then depend on the screening alone.
    rng = random.Random(1)
    search = partial(mgn.search, "a red cup", [made_graph(rng) for _ in range(120)], 5, model=model)
    before = sum(executed(client).values())
    with joblib.parallel_config(backend="dask"):
        hits = search()
    assert hits == search() and hits[0].probability > 0.5
    assert sum(executed(client).values()) - before > 3


def test_each_worker_gets_the_function_once_and_few_tasks_are_read_ahead(client):
    taken, results = [], []
    with joblib.parallel_config(backend="dask"):
        for result in parallel_map(Square(), (taken.append(number) or number for number in range(40))):
            results.append(result)
            assert len(taken) < len(results) + 12
    squares, processes, copies = zip(*results, strict=True)
    assert squares == tuple(number**2 for number in range(40))
    assert os.getpid() not in processes and set(copies) == {1}


def test_a_workers_error_is_raised_as_it_is(client):
    with joblib.parallel_config(backend="dask"), pytest.raises(InputError, match=r"^a negative number$"):
        list(parallel_map(partial(elsewhere, os.getpid(), refuse), [0]))


def test_losing_the_workers_is_an_error():
    with (
        distributed.LocalCluster(n_workers=1, **LOOPBACK) as cluster,
        distributed.Client(cluster, set_as_default=False) as client,
        joblib.parallel_config(backend="dask", client=client),
        pytest.raises(ChildProcessError, match="lost its workers"),
    ):
        list(parallel_map(os._exit, [9]))


def test_a_cluster_without_workers_is_an_error():
    with (
        distributed.LocalCluster(n_workers=0, **LOOPBACK) as cluster,
        distributed.Client(cluster, set_as_default=False) as client,
        joblib.parallel_config(backend="dask", client=client, wait_for_workers_timeout=0.1),
        pytest.raises(ChildProcessError, match="has no worker"),
    ):
        list(parallel_map(abs, [1]))


@pytest.mark.parametrize("command", [PREDICT, ("search", "a cube", "s.json")], ids=["predict", "search"])
def test_a_scheduler_that_cannot_be_reached_is_one_line(files, cli, command):
    with socket.create_server(("127.0.0.1", 0)) as server:
        address = f"tcp://127.0.0.1:{server.getsockname()[1]}"
    with dask.config.set({"distributed.comm.timeouts.connect": "0.2s"}):
        result = cli(*command, "--scheduler", address)
    assert result.exit_code == 1 and result.stderr.count("\n") == 1
    assert f"cannot reach a Dask scheduler at {address}" in result.stderr


@pytest.mark.parametrize(
    ("address", "message"),
    [("", "not a scheduler's"), ("http://{}", "not a scheduler's"), ("tls://{}", "needs certificates")],
)
def test_an_address_that_cannot_work_is_refused(client, files, cli, address, message):
    result = cli(*PREDICT, "--scheduler", address.format(client.scheduler.address.removeprefix("tcp://")))
    assert result.exit_code == 1 and message in result.stderr


@pytest.mark.parametrize(
    ("options", "message"),
    [(("--workers", 2), "either --workers or --scheduler"), (("--images", "."), "needs --scenes alone")],
)
def test_options_that_a_cluster_cannot_follow_are_refused(client, files, cli, options, message):
    result = cli(*PREDICT, "--scheduler", client.scheduler.address, *options)
    assert result.exit_code == 2 and message in result.stderr
