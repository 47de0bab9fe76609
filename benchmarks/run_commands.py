"""Run several mgn commands in order, and print their JSON results as one object, keyed by command.

    python benchmarks/run_commands.py 'eval --questions $MGN_DATA/...' 'closure run' ...

Environment variables are expanded here, so that the keys do not hold the paths of one machine.
"""

import json
import os
import shlex
import subprocess
import sys

LONG_TABLES = {"by_family", "by_length", "by_type", "published_means"}

results = {}
for command in sys.argv[1:]:
    words = shlex.split(command)
    call = [sys.executable, "-m", "mgn", *map(os.path.expandvars, words), "--json"]
    figures = json.loads(subprocess.run(call, check=True, stdout=subprocess.PIPE).stdout)
    results[" ".join(["mgn", *words])] = {name: figures[name] for name in figures if name not in LONG_TABLES}
print(json.dumps(results, indent=1))
