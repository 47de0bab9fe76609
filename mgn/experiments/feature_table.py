"""The features that ``mgn bench features`` times: their inputs, commands, Python calls and peers.

Run as a module, this times the calls of one feature in a process of its own, so that the peak memory
belongs to that feature alone. It imports little by itself for the same reason.
"""

import json
import sys
from collections.abc import Callable
from dataclasses import asdict, dataclass
from functools import cache, partial
from pathlib import Path
from typing import Any

import mgn
from mgn.experiments import workloads
from mgn.experiments.usage import measure_call
from mgn.experiments.workloads import Inputs

GRAPH_LIBRARIES = "numba, networkx, scipy.sparse"
_FEW_STEPS = {"matcher.steps": 10, "programs.steps": 10, "answers.steps": 2}


@dataclass(frozen=True)
class PeerCall:
    """Another library's call on the same arguments, and the largest size that it finishes in seconds."""

    name: str
    call: Callable[[Any], object]
    largest: int = sys.maxsize


@dataclass(frozen=True)
class Feature:
    """One row of the table.

    Args:
        sizes: the size of the small input and of the large one, counted in ``unit``.
        write: writes the input files of a size into a folder. It is None if the feature reads no files.
        command: the arguments of ``mgn``. Braces name the inputs, and ``{out}`` is an empty folder.
        call: the same work through Python. Its argument is what ``prepare`` makes of the inputs.
        prepare: work that is not timed. The inputs that it gets also have their ``size``.
        imports: the libraries that the command cannot do without.
        compiles: whether the large input needs compiled code that the small one does not. The calls then
            run once untimed, so that numba has cached that code.
        needs_data: whether ``write`` also takes the data folder. Such a feature runs only when named.
    """

    sizes: tuple[int, int]
    unit: str
    write: Callable[..., Inputs] | None
    command: str | None
    call: Callable[[Any], object]
    prepare: Callable[[Inputs], Any] = dict
    peer: PeerCall | None = None
    imports: str = "torch"
    compiles: bool = False
    needs_data: bool = False


@cache
def _model() -> Any:
    return mgn.load()


@cache
def _checker() -> "mgn.CaptionChecker":
    return mgn.CaptionChecker.load()


def _train(inputs: Inputs) -> None:
    questions, scenes = mgn.read_questions(inputs["questions"]), mgn.read_scenes(inputs["scenes"])
    mgn.train(questions, scenes, inputs["out"], settings=_FEW_STEPS, progress=False)


def _predict(inputs: Inputs) -> None:
    out = f"{inputs['out']}/answers.jsonl"
    mgn.predict_file(
        _model(), inputs["questions"], out, scenes=inputs.get("scenes"), images=inputs.get("images")
    )


def _read_networks(inputs: Inputs) -> list[Any]:
    return [mgn.read_network(inputs[side]) for side in ("source", "target")]


def _peers() -> Any:
    """Import the peers only in the process that times one."""
    from mgn.experiments import peers

    return peers


_FAQ_ON_EACH_PAIR = PeerCall("SciPy's FAQ on each pair", lambda lists: list(map(_peers().faq, *lists)))

FEATURES = {
    "ask": Feature(
        (8, 200),
        "objects",
        workloads.one_graph,
        "ask {scenes} {question}",
        lambda inputs: _model().ask(inputs["scenes"], inputs["question"]),
    ),
    "ask-picture": Feature(
        (480, 3840),
        "pixels across",
        workloads.one_picture,
        "ask {picture} {question}",
        lambda inputs: _model().ask(inputs["picture"], inputs["question"]),
    ),
    "predict": Feature(
        (20, 1000),
        "questions",
        workloads.graph_questions,
        "predict --questions {questions} --scenes {scenes} --out {out}/answers.jsonl",
        _predict,
    ),
    "check": Feature(
        (8, 200),
        "objects",
        workloads.one_graph,
        "caption-truth check {scenes} {caption}",
        lambda inputs: _checker().check(inputs["scenes"], inputs["caption"]),
    ),
    "search": Feature(
        (20, 3000),
        "scenes",
        workloads.many_graphs,
        "search {caption} {scenes}",
        lambda inputs: mgn.search(inputs["caption"], inputs["scenes"], model=_model()),
    ),
    "explain": Feature(
        (8, 200),
        "objects",
        workloads.one_graph,
        "explain {scenes} {question} --out {out}/page.html",
        lambda inputs: mgn.explain(inputs["scenes"], inputs["question"], _model()).save(
            f"{inputs['out']}/page.html"
        ),
    ),
    "exec": Feature(
        (8, 1000),
        "objects",
        workloads.one_graph,
        "exec {program} {scenes}",
        lambda inputs: mgn.execute(inputs["program"], mgn.load_scene(inputs["scenes"])),
        imports="numpy",
    ),
    "exec-file": Feature(
        (20, 50_000),
        "programs",
        workloads.clevr_programs,
        "exec --questions {questions} --scenes {scenes} --out {out}/answers.jsonl",
        lambda inputs: mgn.execute_file(
            inputs["questions"], inputs["scenes"], f"{inputs['out']}/answers.jsonl"
        ),
        imports="numba",
    ),
    "parse-images": Feature(
        (2, 50),
        "pictures",
        workloads.pictures,
        "parse images {images} --out {out}/scenes.json",
        lambda inputs: mgn.parse_images(inputs["images"], f"{inputs['out']}/scenes.json"),
    ),
    "align": Feature(
        (30, 3000),
        "nodes",
        workloads.networks,
        "align {source} {target} --out {out}/pairs.csv",
        lambda graphs: mgn.match(graphs[0], graphs[1], progress=False),
        _read_networks,
        PeerCall("SciPy's FAQ", lambda graphs: _peers().faq(*graphs), largest=1000),
        imports=GRAPH_LIBRARIES,
        compiles=True,
    ),
    "match-lists": Feature(
        (10, 1000),
        "pairs",
        None,
        None,
        lambda lists: mgn.match(lists[0], lists[1], progress=False),
        lambda inputs: workloads.small_graphs(int(inputs["size"])),
        _FAQ_ON_EACH_PAIR,
    ),
    "edit-distance": Feature(
        (10, 1000),
        "pairs",
        None,
        None,
        lambda lists: mgn.edit_distance(*lists),
        lambda inputs: workloads.small_graphs(int(inputs["size"])),
        _FAQ_ON_EACH_PAIR,
    ),
    "quadratic-assignment": Feature(
        (12, 100),
        "places",
        None,
        None,
        lambda problem: mgn.quadratic_assignment(*problem),
        lambda inputs: workloads.assignment_problem(int(inputs["size"])),
        PeerCall("SciPy's FAQ, 20 starts", lambda problem: _peers().faq_from_starts(*problem)),
    ),
    "train": Feature(
        (50, 2000),
        "questions",
        workloads.clevr_programs,
        "train --questions {questions} --scenes {scenes} --out {out} "
        + " ".join(f"--set {name}={value}" for name, value in _FEW_STEPS.items()),
        _train,
    ),
    "photographs": Feature(
        (1, 8),
        "photographs",
        workloads.photograph_questions,
        "predict --questions {questions} --images {images} --out {out}/answers.jsonl",
        _predict,
        needs_data=True,
    ),
}


def _time_calls(name: str, solver: str, all_inputs: list[Inputs], report: str) -> None:
    """Write the usage of "mgn" or of the "peer" on each input into the file ``report``, as JSON."""
    feature = FEATURES[name]
    call = feature.peer.call if feature.peer and solver == "peer" else feature.call
    usages = [measure_call(partial(call, feature.prepare(inputs))) for inputs in all_inputs]
    Path(report).write_text(json.dumps([asdict(usage) for usage in usages]), "utf-8")


if __name__ == "__main__":
    _time_calls(*json.loads(sys.argv[1]))
