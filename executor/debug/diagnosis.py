"""Why a program failed: what emptied a set, or what would tell its objects apart."""

from collections.abc import Sequence
from typing import Any

from executor.scene import Scene
from executor.values import describe, describe_set, spell
from programs.operations import SET
from programs.program import Program


def explain_failure(program: Program, scene: Scene, values: Sequence[Any]) -> str:
    """Explain in one line why the step after the given ``values`` failed."""
    failed = len(values)
    step = program.steps[failed]
    if step.operation == "the":
        return f"step {failed} (the) needs an object, but got none; {_emptying(program, scene, values)}"
    if step.operation == "#":
        return f"step {failed} ({step.token}) is not an object: the scene has {len(scene.objects)}, from #0"
    if step.operation != "unique":
        given = [describe(values[i], program.steps[i].output, scene) for i in program.inputs[failed]]
        return f"step {failed} ({step.token}) has no value for {' and '.join(given) or 'this scene'}"
    got = values[-1]
    cause = _telling_apart(got, scene) if got else _emptying(program, scene, values)
    return f"step {failed} (unique) needs exactly one object, but got {describe_set(got, scene)}; {cause}"


def _telling_apart(objects: Sequence[int], scene: Scene) -> str:
    variety = {name: len({column[i] for i in objects}) for name, column in scene.columns.items()}
    if enough := [name for name, count in variety.items() if count == len(objects)]:
        return f"{_listed(enough, 'or')} would tell them apart"
    if varied := [name for name, count in variety.items() if count > 1]:
        return f"they differ in {_listed(varied, 'and')}, but no one attribute tells them all apart"
    if len({str(scene.objects[i]) for i in objects}) > 1:
        return "a label would narrow them down"
    return "they are alike in every attribute, so only a relation can tell them apart"


def _emptying(program: Program, scene: Scene, values: Sequence[Any]) -> str:
    """Describe the step at which the last of ``values`` became empty."""
    inputs = program.inputs
    index = len(values) - 1
    while empty := [i for i in inputs[index] if values[i] == []]:
        index = empty[0]
    step, got = program.steps[index], [values[i] for i in inputs[index]]
    match step.operation:
        case "filter" if step.attribute not in scene.columns:
            cause = f"emptied a set of {describe_set(got[0], scene)}"
        case "filter":
            column = scene.columns[step.attribute]
            held = ", ".join(dict.fromkeys(column[i] for i in got[0] if i != scene.setting))
            cause = f"emptied a set of {describe_set(got[0], scene)} ({step.attribute}: {held})"
        case "intersect":
            cause = f"found no object in both {spell(got[0], SET)} and {spell(got[1], SET)}"
        case "same":
            cause = f"found no other object with the {step.attribute} of {scene.describe(got[0])}"
        case "relate" if scene.is_open:
            cause = f"found no object that is {step.value!r} {scene.describe(got[0])}"
        case "relate":
            cause = f"found no object on that side of {scene.describe(got[0])}"
        case "scene":
            return "the scene is empty"
        case _:
            cause = "gave no objects"
    return f"step {index} ({step.token}) {cause}"


def _listed(words: Sequence[str], conjunction: str) -> str:
    return f"{', '.join(words[:-1])} {conjunction} {words[-1]}" if len(words) > 1 else words[0]
