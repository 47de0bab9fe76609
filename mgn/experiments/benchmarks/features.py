"""Benchmarks of every feature, through the command and through Python, on a small and on a large input.

A command is timed from the start of its process to its end. A Python call is timed after a first call on
another input has imported the libraries and loaded the model. So their ratio shows what starting costs.
"""

import json
import sys
import tempfile
from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path

from mgn.experiments import feature_table
from mgn.experiments.feature_table import FEATURES, Feature
from mgn.experiments.timing import Timing
from mgn.experiments.usage import MGN, Usage, import_command, measure_command
from mgn.experiments.workloads import Inputs
from programs.errors import InputError


def rows(data: Path | None, quick: bool, features: Sequence[str] = ()) -> Iterator[Timing]:
    """Time the named ``features``, or all that need no data. ``quick`` leaves out the large inputs."""
    if unknown := [name for name in features if name not in FEATURES]:
        raise InputError(f"there is no feature {unknown[0]!r}; choose from {', '.join(FEATURES)}")
    measure_imports = cache(lambda modules: measure_command(import_command(modules)))
    for name in features or [name for name, feature in FEATURES.items() if not feature.needs_data]:
        feature = FEATURES[name]
        sizes = feature.sizes[:1] if quick else feature.sizes
        with tempfile.TemporaryDirectory() as folder:
            scratch = Path(folder)
            warm_up, *cases = (write_inputs(feature, size, scratch, data) for size in (sizes[0] + 1, *sizes))
            if feature.compiles:
                _time_calls(name, "mgn", cases, scratch)
            in_python = _time_calls(name, "mgn", [warm_up, *cases], scratch)
            peer, by_peer = feature.peer, {}
            if peer:
                feasible = [inputs for inputs in cases if int(inputs["size"]) <= peer.largest]
                by_peer = _time_calls(name, "peer", [warm_up, *feasible], scratch)

            for size, inputs in zip(sizes, cases, strict=True):
                work = f"{name}, {size:,} {feature.unit}"
                peer_name = peer.name if peer and size in by_peer else None
                yield Timing.of(f"{work}, Python", in_python[size], peer_name, by_peer.get(size))
                if feature.command:
                    usage = _run([*MGN, *command_arguments(feature.command, inputs, scratch)], scratch)
                    imports = measure_imports(feature.imports)
                    yield Timing.of(f"{work}, command", usage, "Python", in_python[size])
                    yield Timing.of(f"{work}, command", usage, f"import {feature.imports}", imports)


def write_inputs(feature: Feature, size: int, scratch: Path, data: Path | None) -> Inputs:
    arguments = [Path(tempfile.mkdtemp(dir=scratch)), size, *([data] if feature.needs_data else [])]
    return {"size": str(size)} | (feature.write(*arguments) if feature.write else {})


def command_arguments(command: str, inputs: Inputs, scratch: Path) -> list[str]:
    fields = _with_output_folder(inputs, scratch)
    return [word.format_map(fields) for word in command.split()]


def _with_output_folder(inputs: Inputs, scratch: Path) -> Inputs:
    """Give every run a new folder, because a run would resume from the output of an earlier one."""
    return inputs | {"out": tempfile.mkdtemp(dir=scratch)}


def _time_calls(name: str, solver: str, cases: list[Inputs], scratch: Path) -> dict[int, Usage]:
    """Time the calls in order in one new process, and return their usage by the size of the input."""
    report = scratch / f"{solver}.json"
    request = name, solver, [_with_output_folder(inputs, scratch) for inputs in cases], str(report)
    _run([sys.executable, "-m", feature_table.__name__, json.dumps(request)], scratch)
    usages = json.loads(report.read_bytes())
    return {int(inputs["size"]): Usage(**usage) for inputs, usage in zip(cases, usages, strict=True)}


def _run(command: list[str], scratch: Path) -> Usage:
    """Run a process with an empty cache of parsed photographs."""
    return measure_command(command, environment={"HF_ASSETS_CACHE": tempfile.mkdtemp(dir=scratch)})
