"""The fallback for operations without a soft rule: run the plain definition on each likely input.

An input's least certain members are enumerated. The other members and the scene take their likeliest values.
"""

import math
from itertools import product
from typing import Any

import torch
from torch import Tensor

from executor.scene import LIKELY, Scene, SceneError
from executor.soft.rules import Steps, Supported
from programs.catalogue import Function
from programs.operations import BOOLEAN, INTEGER, OBJECT, SET

MOST_CASES = 64  # the most cases per step, over all its inputs
_NEGLIGIBLE = 0.01

Case = tuple[Any, Tensor]  # a value, and its probability


def by_enumeration(at: Steps, *inputs: Tensor) -> Supported:
    output = at.programs[at.places[0][0]].steps[at.places[0][1]].output
    width = {SET: at.scenes.size, OBJECT: at.scenes.size, INTEGER: at.numbers, BOOLEAN: 2}.get(
        output, MOST_CASES
    )
    weights, supports = [], []
    for number, (row, index) in enumerate(at.places):
        step, scene = at.programs[row].steps[index], at.scenes.scenes[row].scene
        outcomes = _outcomes(step, scene, [given[number] for given in inputs], at.memberships.new_ones(()))
        if output not in (SET, OBJECT, INTEGER, BOOLEAN):
            words = at.choices[row, index] = sorted({value for value, _ in outcomes})
            outcomes = [(words.index(value), chance) for value, chance in outcomes]
        total = at.memberships.new_zeros(width)
        for value, chance in outcomes:
            places = at.rows.new_tensor(value if output == SET else [int(value)])
            total = total.index_add(0, places, chance.expand(len(places)))
        supports.append(sum((chance for _, chance in outcomes), total.new_zeros(())))
        weights.append(total / supports[-1].clamp(min=1e-12))
    return torch.stack(weights), torch.stack(supports)


def _outcomes(step: Function, scene: Scene, inputs: list[Tensor], certain: Tensor) -> list[Case]:
    most = int(MOST_CASES ** (1 / max(len(inputs), 1)) + 1e-9)
    count = len(scene.objects)
    cases = [
        _sets(given[:count], most)
        if kind == SET
        else _values(given[:count] if kind == OBJECT else given, most)
        for kind, given in zip(step.inputs, inputs, strict=True)
    ]
    outcomes = []
    for case in product(*cases):
        try:
            value = step.meaning(scene, step, *(value for value, _ in case))
        except SceneError:
            continue
        if value is not None:
            outcomes.append((value, math.prod((chance for _, chance in case), start=certain)))
    return outcomes


def _sets(members: Tensor, most: int) -> list[Case]:
    chances = members.tolist()
    doubtful = [item for item, chance in enumerate(chances) if _NEGLIGIBLE < chance < 1 - _NEGLIGIBLE]
    doubtful = sorted(doubtful, key=lambda item: abs(chances[item] - LIKELY))[: most.bit_length() - 1]
    sure = [item for item, chance in enumerate(chances) if chance > LIKELY and item not in doubtful]
    cases: list[Case] = [(sure, members.new_ones(()))]
    for item in doubtful:
        cases = [
            case
            for objects, chance in cases
            for case in (
                (objects, chance * (1 - members[item])),
                (sorted([*objects, item]), chance * members[item]),
            )
        ]
    return cases


def _values(distribution: Tensor, most: int) -> list[Case]:
    chances = distribution.tolist()
    likely = [value for value, chance in enumerate(chances) if chance > _NEGLIGIBLE]
    return [
        (value, distribution[value]) for value in sorted(likely, key=lambda value: -chances[value])[:most]
    ]
