"""Progress reports and cancellation of `mgn.match`."""

import threading
from functools import partial

import networkx as nx
import pytest
from tqdm import tqdm

import mgn
from tests.matching.samples import shuffled, thinned

SOURCE = nx.powerlaw_cluster_graph(120, 3, 0.3, 0)
TARGET = shuffled(thinned(SOURCE, 0.1))


@pytest.fixture(autouse=True)
def two_threads(monkeypatch):
    monkeypatch.setattr("mgn.matching.alignment.parallel.thread_count", lambda: 2)


@pytest.mark.parametrize("targets", [TARGET, [TARGET, nx.path_graph(3), TARGET]], ids=["pair", "list"])
def test_progress_rises_in_small_steps_in_the_calling_thread(targets):
    calls = []
    mgn.match(SOURCE, targets, progress=lambda *report: calls.append((*report, threading.get_ident())))
    fractions, stages, threads = zip(*calls, strict=True)
    assert fractions[0] == 0 and fractions[-1] == 1 and list(fractions) == sorted(fractions)
    assert len({int(100 * fraction) for fraction in fractions}) > 40
    assert len(set(stages)) > 5 and set(threads) == {threading.get_ident()}


@pytest.mark.filterwarnings("error")
def test_an_exception_in_the_callback_cancels_the_match():
    fractions = []

    def cancel(fraction, stage):
        fractions.append(fraction)
        if fraction > 0.1:
            raise TimeoutError

    with pytest.raises(TimeoutError):
        mgn.match(SOURCE, TARGET, progress=cancel)
    count = len(fractions)
    mgn.edit_distance(nx.path_graph(3), nx.cycle_graph(4))
    assert len(fractions) == count and fractions[-2] <= 0.1


def test_splitting_chains_for_reports_does_not_change_the_result(monkeypatch):
    whole = mgn.match(SOURCE, TARGET)
    monkeypatch.setattr("mgn.matching.alignment.search._REPORTED_MOVES", 0)
    split = mgn.match(SOURCE, TARGET)
    assert (split.assignment, split.confidence) == (whole.assignment, whole.confidence)


@pytest.mark.parametrize("progress", [True, False])
def test_the_bar_names_the_stage(progress, monkeypatch, capsys):
    monkeypatch.setattr("mgn.matching.alignment.progress._BAR_DELAY", 0)
    monkeypatch.setattr("tqdm.tqdm", partial(tqdm, mininterval=0))
    mgn.match(nx.path_graph(3), nx.cycle_graph(4), progress=progress)
    assert ("Looking for an exact match:" in capsys.readouterr().err) == progress
