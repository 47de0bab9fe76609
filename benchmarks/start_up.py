"""How long `mgn --help` and `mgn ask` on an image take, from the process's start to its end.

    python benchmarks/start_up.py [--runs N] [--hardware TEXT] > benchmarks/start_up.json

Each figure is the median of several runs. The image is the demo's. Needs Linux or macOS.
"""

import argparse
import json
import os
import resource
import subprocess
import sys
import time
from importlib.resources import files
from statistics import median

IMAGE = files("mgn.experiments") / "demo.png"
CALLS = {
    "mgn --help": ["--help"],
    "mgn ask IMAGE QUESTION": ["ask", str(IMAGE), "How many cubes are right of the red thing?"],
}


def seconds(arguments: list[str]) -> tuple[float, float]:
    """Wall and CPU time."""
    start, before = time.perf_counter(), sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    subprocess.run([sys.executable, "-m", "mgn", *arguments], check=True, stdout=subprocess.DEVNULL)
    return time.perf_counter() - start, sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before


if __name__ == "__main__":
    options = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    options.add_argument("--runs", type=int, default=5)
    options.add_argument("--hardware", help="what to record as the machine")
    given = options.parse_args()
    result = {
        "command": f"python benchmarks/start_up.py --runs {given.runs}",
        "hardware": given.hardware,
        "load_average_before": round(os.getloadavg()[0], 1),
    }
    for name, arguments in CALLS.items():
        wall, cpu = map(median, zip(*(seconds(arguments) for _ in range(given.runs)), strict=True))
        result[name] = {"wall_seconds": round(wall, 2), "cpu_seconds": round(cpu, 2)}
    print(json.dumps(result, indent=1))
