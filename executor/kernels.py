"""The batch engine's compiled loops. They check no bounds: `executor.batch` does that for them.

Every value is one integer. A set is a bit mask, an object a mask of one bit, and any other value its
answer code.
"""

from typing import Any

import numpy as np
from numba import njit, types
from numba.extending import intrinsic

from executor.scene import MAX_OBJECTS
from programs.catalogue import END, PAD, START
from programs.program import MAX_DEPTH, MAX_STEPS

# Answer codes. A count is its own code, and attribute values follow YES.
FAILED = -1
NO, YES = MAX_OBJECTS + 1, MAX_OBJECTS + 2

FILTER, SCENE, UNIQUE, LOOK_UP, COUNT, EXIST, UNION, INTERSECT, EQUAL, LESS_THAN, GREATER_THAN = range(11)


@intrinsic
def _count_bits(_: Any, mask: Any) -> Any:
    return types.int64(types.int64), lambda context, builder, signature, values: builder.ctpop(values[0])


@njit(cache=True, nogil=True)
def assemble(
    tokens: np.ndarray, signatures: np.ndarray, mirrored: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Check the types of prefix token sequences, and put their steps in running order.

    Read backwards, a prefix sequence runs on a stack, with each function's inputs swapped.

    Args:
        tokens: [programs, length]
        signatures: [token ids, 3], the types of the output and of two inputs; -1 where there is none.
        mirrored: [token ids], the function that does the same with its inputs swapped.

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
            for slot in range(1, 3):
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
            steps[used + count] = mirrored[token]
            count += 1
        if valid and height == 1 and count <= MAX_STEPS and depths[0] <= MAX_DEPTH:
            used += count
        starts[program + 1] = used
    return steps[:used], starts


@njit(cache=True, nogil=True)
def evaluate(
    steps: np.ndarray,
    starts: np.ndarray,
    scene_rows: np.ndarray,
    operations: np.ndarray,
    columns: np.ndarray,
    by_scene: np.ndarray,
    by_object: np.ndarray,
    first_object: np.ndarray,
) -> np.ndarray:
    """Run well-typed programs, and return their answer codes [programs].

    Args:
        steps, starts: the programs, as `assemble` returns them.
        scene_rows: [programs]
        operations, columns: [token ids], what a function does and which column it reads.
        by_scene: [scenes, columns], the masks of ``scene`` and of the filters.
        by_object: [objects, columns], what ``relate``, ``same`` and ``query`` give.
        first_object: [scenes], where a scene's rows of ``by_object`` start.
    """
    codes = np.empty(len(scene_rows), np.int64)
    stack = np.empty(MAX_STEPS, np.int64)
    for program in range(len(scene_rows)):
        scene = scene_rows[program]
        top, height = FAILED, 0  # the top of the stack stays in a register
        for position in range(starts[program], starts[program + 1]):
            step = steps[position]
            operation = operations[step]
            if operation == FILTER:
                top &= by_scene[scene, columns[step]]
            elif operation == SCENE:
                stack[height] = top
                height += 1
                top = by_scene[scene, 0]
            elif operation == UNIQUE:
                if _count_bits(top) != 1:
                    top = FAILED
                    break
            elif operation == LOOK_UP:
                top = by_object[first_object[scene] + _count_bits(top - 1), columns[step]]
            elif operation == COUNT:
                top = _count_bits(top)
            elif operation == EXIST:
                top = NO + (top != 0)
            else:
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
        codes[program] = top
    return codes
