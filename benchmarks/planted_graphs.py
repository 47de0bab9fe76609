"""How much of a planted permutation comes back, beside SciPy's FAQ and pygmtools' RRWM. Prints JSON lines.

All three are told the node labels. Run it with OMP_NUM_THREADS=1; times are CPU seconds for one pair.
"""

import json
import random
import time

import mgn
from mgn.experiments.peers import faq, rrwm
from mgn.synthesis.planted import planted_pair

LABELS = 4
RRWM_NODES = 50  # its affinity matrix has nodes⁴ entries: 250 GB at 500 nodes
CLEAN = [(10, 40), (20, 20), (50, 10), (100, 10), (200, 5), (500, 5)]  # nodes, pairs
DISTURBANCES = [{"noise": 0.1}, {"noise": 0.3}, {"extra": 0.2}, {"noise": 0.2, "extra": 0.2}]


def ours(source, target):
    return mgn.match(source, target).assignment


def measure(nodes, count, disturbance):
    rng = random.Random(f"planted {nodes} {disturbance}")
    pairs = [planted_pair(rng, nodes, labels=LABELS, **disturbance) for _ in range(count)]
    row = {"nodes": nodes, "pairs": count, **disturbance}
    for name, solve in {"mgn": ours, "faq": faq, "rrwm": rrwm}.items():
        if name != "rrwm" or nodes <= RRWM_NODES:
            started = time.process_time()
            found = [solve(source, target) for source, target, _ in pairs]
            seconds = (time.process_time() - started) / count
            right = sum(len(a.items() & pair.truth.items()) for a, pair in zip(found, pairs, strict=True))
            row[name] = {"accuracy": round(right / (nodes * count), 4), "seconds": round(seconds, 4)}
    return row


if __name__ == "__main__":
    for change in DISTURBANCES:  # pays for importing and compiling
        ours(*planted_pair(random.Random(0), 50, labels=LABELS, **change)[:2])
    cases = [(nodes, count, {}) for nodes, count in CLEAN]
    cases += [(nodes, count, change) for nodes, count in ((50, 10), (500, 3)) for change in DISTURBANCES]
    for case in cases:
        print(json.dumps(measure(*case)), flush=True)
