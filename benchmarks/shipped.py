"""Remake the shipped models' figures from the committed weights, by the commands that the results give.

python benchmarks/shipped.py DATA > benchmarks/shipped.json
"""

import json
import subprocess
import sys

SCENES = "--scenes DATA/clevr/CLEVR_val_scenes.json"
COMMANDS = [
    f"eval --model clevr --questions DATA/clevr/val_official.json {SCENES}",
    "eval --questions DATA/clevr/image_questions.json.gz --images DATA/clevr/images",
    f"closure run --data DATA/closure {SCENES}",
    "closure run",
    f"eval --model clevr-exact --questions DATA/clevr/val_official.json {SCENES}",
    f"closure run --model clevr-exact --data DATA/closure {SCENES}",
    f"eval --model deal --questions DATA/clevr/val_official.json {SCENES}",
    f"closure run --model deal --data DATA/closure {SCENES}",
    f"caption-truth eval {SCENES}",
]
LONG_TABLES = {"by_family", "by_length", "by_type", "tests", "published_means"}

results = {}
for command in COMMANDS:
    arguments = [word.replace("DATA", sys.argv[1]) for word in command.split()]
    call = [sys.executable, "-m", "mgn", *arguments, "--json"]
    figures = json.loads(subprocess.run(call, check=True, stdout=subprocess.PIPE).stdout)
    results[f"mgn {command}"] = {name: value for name, value in figures.items() if name not in LONG_TABLES}
print(json.dumps(results, indent=1))
