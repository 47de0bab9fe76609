"""The batch engine's compiled loops. They check no bounds: `executor.engine.batch` does that for them.

Every value is one integer. A set is a bit mask, an object a mask of one bit, and any other value its
answer code.
"""

from typing import Any

import numpy as np
from numba import types
from numba.extending import intrinsic

from executor.engine.instructions import (
    COUNT,
    EQUAL,
    EXIST,
    FILTER,
    INTERSECT,
    LESS_THAN,
    LOOK_UP,
    NO_KERNEL,
    SCENE,
    UNION,
    UNIQUE,
)
from executor.scene import MAX_OBJECTS
from programs.catalogue import END, PAD, START
from programs.compiling import compiled
from programs.program import MAX_DEPTH, MAX_STEPS

# Answer codes. A count is its own code, and attribute values follow YES.
FAILED = -1
NO, YES = MAX_OBJECTS + 1, MAX_OBJECTS + 2


FILTER_SLOTS = 4
_WIDTH = 2 + FILTER_SLOTS


@intrinsic
def _count_bits(_: Any, mask: Any) -> Any:
    return types.int64(types.int64), lambda context, builder, signature, values: builder.ctpop(values[0])


@compiled(nogil=True)
def assemble(tokens: np.ndarray, signatures: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Check the types of prefix token sequences, and reverse them.

    Read backwards, a prefix sequence runs on a stack, with each function's inputs swapped.

    Args:
        tokens: [programs, length]
        signatures: [token ids, 1 + most inputs], the types of the output and the inputs, or -1 for none.

    Returns:
        The token ids of all steps, and where each program starts among them [programs + 1].
        A malformed program has no steps.
    """
    programs, length = tokens.shape
    steps = np.empty(tokens.size, np.uint32)
    starts = np.zeros(programs + 1, np.uint64)
    kinds, depths = np.empty(length, np.int64), np.empty(length, np.int64)
    used = 0
    for program in range(programs):
        row = tokens[program]
        first = 0
        while first < length and row[first] == PAD:
            first += 1
        if first < length and row[first] == START:
            first += 1
        last = first
        while last < length and row[last] != END:
            last += 1

        count = height = 0
        valid = True
        for position in range(last - 1, first - 1, -1):
            token = row[position]
            if token == PAD:
                continue
            if not END < token < len(signatures):
                valid = False
                break
            depth = 0
            for slot in range(1, signatures.shape[1]):
                if signatures[token, slot] >= 0:
                    height -= 1
                    if height < 0 or kinds[height] != signatures[token, slot]:
                        valid = False
                        break
                    depth = max(depth, depths[height])
            if not valid:
                break
            kinds[height], depths[height] = signatures[token, 0], depth + 1
            height += 1
            steps[used + count] = token
            count += 1
        if valid and height == 1 and count <= MAX_STEPS and depths[0] <= MAX_DEPTH:
            used += count
        starts[program + 1] = used
    return steps[:used], starts


@compiled(nogil=True)
def fuse(
    steps: np.ndarray, starts: np.ndarray, operations: np.ndarray, columns: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Fold filters into the step before them.

    Mispredicted branches take most of a run's time, and the length of a chain of filters is the hardest
    thing to predict. So every instruction ends with the same number of filters, of which the unused
    ones read column 0 and keep everything.

    Args:
        steps, starts: the programs, as `assemble` returns them.
        operations, columns: [token ids], what a function does and which column it reads.

    Returns:
        Rows of an operation, its column and its filters' columns [instructions, 2 + FILTER_SLOTS],
        and where each program starts among them [programs + 1]. One that needs the interpreter has none.
    """
    instructions = np.zeros((len(steps), _WIDTH), np.uint32)
    fused_starts = np.zeros_like(starts)
    used = slot = 0
    for program in range(len(starts) - 1):
        first = used
        for position in range(starts[program], starts[program + 1]):
            operation, column = operations[steps[position]], columns[steps[position]]
            if operation == NO_KERNEL:
                instructions[first:used] = 0
                used = first
                break
            if operation != FILTER or slot == _WIDTH:
                instructions[used, 0] = operation
                used += 1
                slot = 2 if operation == FILTER else 1
            instructions[used - 1, slot] = column
            slot += 1
        fused_starts[program + 1] = used
    return instructions[:used], fused_starts


@compiled(nogil=True)
def evaluate(
    instructions: np.ndarray,
    starts: np.ndarray,
    scene_rows: np.ndarray,
    by_scene: np.ndarray,
    by_object: np.ndarray,
    first_object: np.ndarray,
) -> np.ndarray:
    """Run well-typed programs, and return their answer codes [programs].

    Args:
        instructions, starts: the programs, as `fuse` returns them.
        scene_rows: [programs]
        by_scene: [scenes, columns], all bits, then each filter's mask, then the scene's.
        by_object: [objects, columns], what each LOOK_UP gives.
        first_object: [scenes], where a scene's rows of ``by_object`` start.
    """
    codes = np.empty(len(scene_rows), np.int64)
    stack = np.empty(MAX_STEPS, np.int64)
    for program in range(len(scene_rows)):
        scene = scene_rows[program]
        top, height = FAILED, 0  # the top of the stack stays in a register
        for at in range(starts[program], starts[program + 1]):
            operation = instructions[at, 0]
            if operation == SCENE:
                stack[height] = top
                height += 1
                top = by_scene[scene, -1]
            elif operation == UNIQUE:
                if _count_bits(top) != 1:
                    top = FAILED
                    break
            elif operation == LOOK_UP:
                top = by_object[first_object[scene] + _count_bits(top - 1), instructions[at, 1]]
            elif operation == COUNT:
                top = _count_bits(top)
            elif operation == EXIST:
                top = NO + (top != 0)
            elif operation != FILTER:
                height -= 1
                left = stack[height]
                if operation == UNION:
                    top |= left
                elif operation == INTERSECT:
                    top &= left
                elif operation == EQUAL:
                    top = NO + (left == top)
                elif operation == LESS_THAN:
                    top = NO + (left < top)
                else:
                    top = NO + (left > top)
            for slot in range(2, _WIDTH):
                top &= by_scene[scene, instructions[at, slot]]
        codes[program] = top
    return codes
