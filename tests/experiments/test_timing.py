import pytest

from mgn.experiments import timing
from mgn.experiments.bench import format_rows
from mgn.experiments.usage import Usage


def test_the_rate_leaves_out_the_first_call(monkeypatch):
    costs = []
    monkeypatch.setattr(timing.time, "process_time", lambda: sum(costs))
    assert timing.rate(lambda: costs.append(0.01 if costs else 5.0), items=7) == pytest.approx(700)


def test_the_table():
    rows = [
        timing.Timing("slow", 4.321, "images/s"),
        timing.Timing("fast", 1_234_567, "steps/s", "loop", 1000),
    ]
    assert format_rows(rows).splitlines() == [
        "work       rate  unit      baseline  its rate  ratio",
        "----  ---------  --------  --------  --------  -----",
        "slow       4.32  images/s",
        "fast  1,230,000  steps/s   loop         1,000  1,230",
    ]


def test_whole_runs_have_their_own_table():
    row = timing.Timing.of("ask", Usage(3.0, 2.5, 500), "import torch", Usage(2.0, 1.5, 200))
    cells = format_rows([row]).splitlines()[-1].split()
    assert " ".join(cells) == "ask 3 2.5 500 import torch 2 1.5 2.5"
