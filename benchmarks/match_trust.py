"""Whether `mgn.match` knows when it is right, on pairs that it was not fitted on. Prints JSON lines.

    OMP_NUM_THREADS=1 python benchmarks/match_trust.py $MGN_DATA

The pairs are the real ones that have a truth, real networks that are unrelated, and made ones that are hard.
"""

import json
import random
import sys
import warnings
from pathlib import Path

import networkx as nx
import numpy as np
from graph_families import Pair, noisy
from match_measures import SURE, calibration, calibration_error, outcome

import mgn
from mgn.datasets.networks import read_network_pair

REAL = [
    *("yeast_05", "yeast_25", "arenas_05", "highschool_80", "voles_90", "celegans_herm", "douban"),
    *("euroroad_05", "minnesota_05", "airfoil_05", "minnesota_overlap70"),
    *("hamsterster_overlap80", "hamsterster_overlap60", "hamsterster_overlap60_seeds"),
    *("acm_dblp", "srprs_fr_en", "dbp15k_zh_en"),
]
PARTLY_LABELLED = ["dbp15k_zh_en"]  # a pair of two nodes that its truth lacks may be right, and is not judged
UNRELATED = [
    ("yeast_05", "arenas_05"),
    ("euroroad_05", "minnesota_05"),
    ("voles_90", "highschool_80"),
    ("hamsterster_overlap60", "yeast_25"),
    ("arenas_05", "voles_90"),
]


def pairs(folder):
    real = {name: read_network_pair(folder / "graphs" / f"{name}.json.gz") for name in REAL}
    for name, (source, target, seeds, truth) in real.items():
        rng = random.Random(0)
        yield name, Pair(source.shuffled(rng), target.shuffled(rng), truth, {"seeds": seeds})
    rng = random.Random("trust")
    for first, second in UNRELATED:
        yield (
            f"{first} and {second}",
            Pair(real[first].source.shuffled(rng), real[second].target.shuffled(rng), {}, {}),
        )
    half = nx.powerlaw_cluster_graph(500, 3, 0.3, seed=0)
    made = {
        "small world, 5% lost in each": (nx.watts_strogatz_graph(5000, 6, 0.1, rng), 0.05, 0.05),
        "grid, a copy": (nx.grid_2d_graph(30, 30), 0, 0),
        "grid, 5% lost in each": (nx.grid_2d_graph(40, 40), 0.05, 0.05),
        "regular, a copy": (nx.random_regular_graph(4, 1000, rng), 0, 0),
        "regular, 20% lost in each": (nx.random_regular_graph(4, 1000, rng), 0.2, 0.2),
        "uniform, 35% lost in each": (nx.gnm_random_graph(1000, 4000, rng), 0.35, 0.35),
        "voles, 30% lost in each": (real["voles_90"].source.shuffled(rng), 0.3, 0.3),
        "euroroad, 15% lost in each": (real["euroroad_05"].source.shuffled(rng), 0.15, 0.15),
        "two like halves, 5% lost in each": (nx.disjoint_union(half, half), 0.05, 0.05),
    }
    for name, (graph, *lost) in made.items():
        yield name, Pair(*(noisy(graph, rng, share) for share in lost), {node: node for node in graph}, {})


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    outcomes = []
    for name, (source, target, truth, options) in pairs(Path(sys.argv[1])):
        result = complete = mgn.match(source, target, progress=False, **options)
        if result.unmatched_source and result.unmatched_target:
            complete = mgn.match(source, target, complete=True, progress=False, **options)
        skipped = set(options.get("seeds", ()))
        if name in PARTLY_LABELLED:
            partners = set(truth.values())
            skipped |= {a for a, b in result.assignment.items() if a not in truth and b not in partners}
        outcomes.append(outcome(result, truth, skipped))
        chances, right, found, _ = outcomes[-1]
        measures = {
            "found": found,
            "found if complete": outcome(complete, truth, options.get("seeds", ()))[2],
            "F1": 2 * right.sum() / (len(right) + len(truth)),
            "expected right": chances.mean(),
            "right": right.mean(),
            "calibration error": calibration_error(chances, right),
        }
        row = {
            "pair": name,
            "pairs": len(right),
            **{key: round(float(value), 4) for key, value in measures.items()},
        }
        sure = {"sure": int(np.sum(chances >= SURE)), "sure and right": int(right[chances >= SURE].sum())}
        print(json.dumps(row | sure | {"warning": result.warning}), flush=True)
    print(json.dumps({"pair": "all", **calibration(outcomes)}))
