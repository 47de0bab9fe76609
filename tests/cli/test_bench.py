import json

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
        (["--data", tmp_path / "no"], "is no folder"),
    ]:
        result = cli("bench", *arguments)
        assert result.exit_code == 1
        assert cause in result.stderr
