import json

import pytest

from mgn.experiments import timing


def test_rows_stand_beside_their_baselines(cli, monkeypatch):
    monkeypatch.setattr(timing, "MIN_SECONDS", 1e-3)
    rows = {
        row["name"]: row for row in json.loads(cli("bench", "executor", "--quick", "--json").stdout)["rows"]
    }
    for name in ("packing", "packed run"):
        assert rows[name]["baseline_rate"] == rows["interpreter"]["rate"]
        assert rows[name]["speedup"] == rows[name]["rate"] / rows["interpreter"]["rate"]


def test_bad_input(cli, tmp_path):
    for arguments, cause in [
        (["exector"], "no benchmark 'exector'"),
        (["--data", tmp_path / "no"], "is not a folder"),
        (["--feature", "asks"], "no feature 'asks'"),
        (["--feature", "photographs"], "name a data folder"),
        (["--against", tmp_path], "does not hold the source of mgn"),
        (["executor", "--feature", "ask"], "only for the benchmark 'features'"),
    ]:
        result = cli("bench", *arguments)
        assert result.exit_code == 1
        assert cause in result.stderr


def test_every_peer_finds_much_of_the_karate_club(cli):
    rows = json.loads(cli("bench", "alignment", "--quick", "--json").stdout)["rows"]
    assert len(rows) == 3 and all(row["accuracy"] > 0.7 and row["baseline_accuracy"] > 0.3 for row in rows)


def test_answering_is_measured_beside_the_papers_preset(cli, monkeypatch):
    monkeypatch.setattr(timing, "MIN_SECONDS", 1e-3)
    rows = json.loads(cli("bench", "answering", "--quick", "--json").stdout)["rows"]
    assert [row["baseline"] for row in rows[:4]] == [None, None, "paper preset", "paper preset"]


def test_a_feature_is_timed_through_python_and_through_the_command(cli):
    record = json.loads(cli("bench", "--feature", "exec", "--quick", "--json").stdout)
    python, against_python, against_imports = record["rows"]
    assert record["clock"] == "wall"
    assert [row["baseline"] for row in record["rows"]] == [None, "Python", "import numpy"]
    assert against_python["baseline_usage"] == python["usage"]
    ours, theirs = against_imports["usage"], against_imports["baseline_usage"]
    assert against_imports["time_ratio"] == pytest.approx(ours["wall_seconds"] / theirs["wall_seconds"])
