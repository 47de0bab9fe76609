import pytest

from mgn.experiments import timing
from mgn.experiments.bench import format_rows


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
