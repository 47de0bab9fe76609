"""Program structures held out of CLEVR's own questions, for choosing settings without using a test set."""

from collections.abc import Iterable

from mgn.datasets.records import Question
from programs.operations import INTEGER
from programs.program import Program


def structure_of(program: Program) -> str | None:
    """Name the program's held-out structure, if any. Every function and wording remains in training."""
    operations = [step.operation for step in program.steps]
    root_inputs = program.inputs[-1]
    if len(root_inputs) == 2 and "relate" in operations[root_inputs[0] :]:
        compares = "count" if program.steps[-1].inputs[0] == INTEGER else "attribute"
        return f"second_{compares}_has_relation"
    structures = {
        "three_hops": operations.count("relate") >= 3,
        "relation_in_union": "relate" in operations and "union" in operations,
        "count_of_same": "same" in operations and "count" in operations,
        "count_of_intersection": "intersect" in operations and "count" in operations,
    }
    return next((name for name, found in structures.items() if found), None)


def split_by_structure(questions: Iterable[Question]) -> tuple[list[Question], dict[str, list[Question]]]:
    """Split questions into those with no held-out structure, and a list for each structure."""
    rest: list[Question] = []
    held: dict[str, list[Question]] = {}
    for question in questions:
        name = question.program and structure_of(question.program)
        (held.setdefault(name, []) if name else rest).append(question)
    return rest, dict(sorted(held.items()))
