"""Lists of pairs on joblib's backends."""

import os
import random
import threading
import time
from collections import namedtuple

import joblib
import networkx as nx
import pytest

import mgn
from mgn.matching.alignment.parallel import in_threads, in_workers, thread_count
from tests.matching.samples import random_graph, shuffled, thinned


class Node:
    """A name that is equal only to itself, so a copy from a worker would not do."""


@pytest.fixture(scope="module")
def pairs():
    rng, graph = random.Random(0), nx.powerlaw_cluster_graph(36, 2, 0.3, 0)
    small = [random_graph(rng, 6, 0.5, 2, directed) for directed in (False, True) * 4]
    named = nx.relabel_nodes(graph, {node: Node() for node in graph})
    return [named, *small[:4]], [shuffled(thinned(graph, 0.1)), *small[4:]]


@pytest.fixture(scope="module")
def client():
    distributed = pytest.importorskip("distributed")
    options = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with distributed.LocalCluster(**options) as cluster, distributed.Client(cluster) as client:
        yield client


def results(pairs, progress=False):
    return [match.to_json() for match in mgn.match(*pairs, progress=progress)], mgn.edit_path(*pairs)


@pytest.fixture(scope="module")
def expected(pairs):
    return results(pairs)


def test_a_dask_cluster_gives_the_results_of_one_process(pairs, expected, client, monkeypatch):
    fractions = []
    for name in ("graphs.solve", "editing._savings"):  # now only the workers can solve anything
        monkeypatch.delattr(f"mgn.matching.{name}")
    with joblib.parallel_config(backend="dask"):
        assert results(pairs, lambda fraction, _: fractions.append(fraction)) == expected
    assert fractions == sorted(fractions) and len(set(fractions)) > 2


def test_node_names_may_be_of_a_class_that_the_workers_cannot_import(client):
    name = namedtuple("Name", "number")
    graphs = [nx.path_graph(map(name, range(3)), kind) for kind in (nx.Graph, nx.DiGraph)]
    with joblib.parallel_config(backend="dask"):
        assert mgn.edit_distance(graphs, graphs) == [0, 0]


def test_work_that_shares_memory_stays_in_local_threads(client, monkeypatch):
    monkeypatch.setattr("mgn.matching.alignment.parallel.thread_count", lambda: 2)
    threads = []
    with joblib.parallel_config(backend="dask"):
        in_threads(lambda _: threads.append(threading.get_ident()), range(4))
    assert len(threads) == 4 and threading.get_ident() not in threads


@pytest.mark.parametrize("backend", ["loky", "threading", "sequential"])
def test_local_backends_give_the_same_results(pairs, expected, backend):
    with joblib.parallel_config(backend=backend, n_jobs=2):
        assert results(pairs) == expected


def test_threads_work_at_the_same_time():
    both = threading.Barrier(2, timeout=60)
    with joblib.parallel_config(backend="threading", n_jobs=2):
        assert sorted(in_workers(lambda _: both.wait(), range(2), [1, 1])) == [0, 1]


def test_another_process_takes_batches_once_it_has_started(tmp_path):
    caller = os.getpid()

    def work(_):
        if os.getpid() != caller:
            (tmp_path / "started").touch()
        elif not (tmp_path / "started").exists():
            time.sleep(0.5)
        return os.getpid(), thread_count()

    with joblib.parallel_config(n_jobs=2):
        threads = dict(in_workers(work, range(120), [1] * 120))
    assert [count for process, count in threads.items() if process != caller] == [1]
