"""Benchmark of start-up: commands on tiny inputs, against a process that only imports their libraries."""

import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from mgn.experiments import workloads
from mgn.experiments.feature_table import GRAPH_LIBRARIES
from mgn.experiments.timing import Timing
from mgn.experiments.usage import MGN, import_command, interleaved_medians, measure_command

ROUNDS = 7


def rows(data: Path | None, quick: bool) -> Iterator[Timing]:
    with tempfile.TemporaryDirectory() as scratch:
        for name, (arguments, modules) in _cases(Path(scratch)).items():
            runs = [partial(measure_command, one) for one in ([*MGN, *arguments], import_command(modules))]
            interleaved_medians(runs, 1)  # The first round fills the caches of compiled code and of the disk.
            ours, theirs = interleaved_medians(runs, 1 if quick else ROUNDS)
            yield Timing.of(name, ours, f"import {modules}", theirs)


def _cases(folder: Path) -> dict[str, tuple[list[str], str]]:
    """Write the inputs, and return each command's arguments with the modules that its baseline imports."""
    graph, picture = workloads.one_graph(folder, 8), workloads.one_picture(folder, 480)
    # The two graphs differ, so that no test for isomorphism can cut the work short.
    source, target = folder / "source.txt", folder / "target.txt"
    source.write_text("a b\nb c\nc d\nd e\n", "utf-8")
    target.write_text("1 2\n2 3\n3 4\n3 5\n", "utf-8")
    return {
        "mgn --help": (["--help"], "click"),
        "mgn ask, a scene file": (["ask", graph["scenes"], graph["question"]], "torch"),
        "mgn ask, a CLEVR picture": (["ask", picture["picture"], picture["question"]], "torch"),
        "mgn align, four edges": (["align", str(source), str(target)], GRAPH_LIBRARIES),
    }
