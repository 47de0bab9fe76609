import re
import runpy
from pathlib import Path

import pytest

from mgn.experiments import closure

ROOT = Path(__file__).parent.parent


@pytest.mark.parametrize(
    ("name", "printed"), [("ask_scene", "count(filter_size[large](scene))"), ("closure", "mean")]
)
def test_an_example_runs(name, printed, capsys, monkeypatch):
    monkeypatch.setattr(closure, "_MADE_SCENES", 10)
    runpy.run_path(str(ROOT / "examples" / f"{name}.py"))
    assert printed in capsys.readouterr().out


def test_the_readmes_python_runs(monkeypatch):
    monkeypatch.chdir(ROOT)
    (snippet,) = re.findall(
        r"```python\n(.*?)```", (ROOT / "README.md").read_text(encoding="utf-8"), re.DOTALL
    )
    assert "assert" in snippet
    exec(snippet, {})
