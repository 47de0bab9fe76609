"""The batch engine: many programs on many scenes in one compiled loop.

The loop handles programs that give an answer and whose functions have kernels, on scenes that fit in a
bit mask. The interpreter runs the rest, so that the two agree on every input.
"""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from executor import interpreter
from executor.engine import kernels
from executor.engine.kernels import FAILED
from executor.engine.masks import token_table_of
from executor.notebook import html_table
from executor.scene import MAX_OBJECTS, Scene, SceneError
from programs.clevr import CLEVR
from programs.errors import InputError, ProgramError
from programs.notation import ProgramLike, from_tokens, parse_program
from programs.program import Program
from programs.world import World

NO_ANSWER = -2  # the code of None, which no result has

_NOTEBOOK_ROWS = 20
_FIXED_ANSWERS = (*map(str, range(MAX_OBJECTS + 1)), "no", "yes")


@dataclass(frozen=True, eq=False)
class Results:
    """The answers of a batch.

    ``codes`` [programs] holds -1 for a failure. Compare it with `SceneTable.encode_answers`.
    """

    codes: np.ndarray
    table: "SceneTable"

    @property
    def failed(self) -> np.ndarray:
        return self.codes == FAILED

    @cached_property
    def answers(self) -> list[str | None]:
        """The answers as the interpreter spells them, and None for a failure."""
        return self.table.decode_answers(self.codes)

    def _repr_html_(self) -> str:
        shown = ["FAILED" if a is None else a for a in self.table.decode_answers(self.codes[:_NOTEBOOK_ROWS])]
        caption = f"{len(self.codes):,} programs, of which {self.failed.sum():,} failed"
        return html_table(("program", "answer"), enumerate(shown), caption)


@dataclass(frozen=True, eq=False)
class ProgramBatch:
    """Programs as flat arrays, each with its scene. ``interpreted`` holds those that the loop cannot run."""

    table: "SceneTable"
    instructions: np.ndarray
    starts: np.ndarray
    scene_rows: np.ndarray
    interpreted: dict[int, Program]

    def run(self) -> Results:
        by_scene, by_object, first_object, _ = self.table.masks
        codes = kernels.evaluate(
            self.instructions, self.starts, self.scene_rows, by_scene, by_object, first_object
        )
        for index, program in self.interpreted.items():
            answer = None
            with suppress(SceneError):  # the scene lacks what this one program asks about
                answer = interpreter.run(program, self.table.scenes[self.scene_rows[index]]).answer
            codes[index] = FAILED if answer is None else self.table.encode_answers([answer])[0]
        return Results(codes, self.table)


class SceneTable:
    """Scenes packed into arrays once, for any number of batches. A row is an index into ``scenes``."""

    def __init__(self, scenes: Iterable[Scene], world: World = CLEVR) -> None:
        self.scenes = list(scenes)
        self.world = world
        self.layout = token_table_of(world.catalogue)
        self.masks = self.layout.masks(self.scenes)

    def run_tokens(self, tokens: np.ndarray, scene_rows: np.ndarray) -> Results:
        """Run prefix token ids [programs, length] on the scenes ``scene_rows`` [programs].

        PAD is skipped wherever it stands, one leading START is allowed, and END or the end of the row
        closes a program. A malformed or ill-typed program fails without affecting the others.
        """
        return self.pack_tokens(tokens, scene_rows).run()

    def pack_tokens(self, tokens: np.ndarray, scene_rows: np.ndarray) -> ProgramBatch:
        tokens = np.asarray(tokens)
        if tokens.ndim != 2 or tokens.dtype.kind not in "iu":
            raise InputError(
                f"tokens are integers [programs, length], not {tokens.dtype} {list(tokens.shape)}"
            )
        tokens = np.ascontiguousarray(tokens, np.int64)
        steps, starts = kernels.assemble(tokens, self.layout.signatures)
        return self._batch(steps, starts, scene_rows, {}, backwards=True)

    def pack_programs(self, programs: Iterable[ProgramLike | None], scene_rows: np.ndarray) -> ProgramBatch:
        """Pack programs in any notation. One that is malformed, or None, fails without affecting others."""
        ids = self.layout.compiled_ids
        steps: list[int] = []
        starts = [0]
        foreign = {}
        for index, given in enumerate(programs):
            if (program := self._parse(given)) is not None:
                try:
                    steps += [ids[step.token] for step in program.steps]
                except KeyError:
                    foreign[index] = program
            starts.append(len(steps))
        return self._batch(np.array(steps, np.uint32), np.array(starts, np.uint64), scene_rows, foreign)

    def encode_answers(self, answers: Iterable[str | None]) -> np.ndarray:
        """The codes of answers. Unknown words and None match no result, not even a failure."""
        codes = self._codes
        return np.array(
            [NO_ANSWER if a is None else codes.setdefault(a, len(codes)) for a in answers], np.int64
        )

    def decode_answers(self, codes: np.ndarray) -> list[str | None]:
        return np.array([*self._codes, None, None], object)[codes].tolist()  # negative codes give None

    @cached_property
    def _codes(self) -> dict[str, int]:
        """The answers' codes: first those that the loop can give, then others in order of appearance."""
        return {answer: code for code, answer in enumerate((*_FIXED_ANSWERS, *self.layout.values))}

    def _parse(self, program: ProgramLike | None) -> Program | None:
        try:
            return None if program is None else parse_program(program, self.world)
        except ProgramError:
            return None

    def _batch(
        self,
        steps: np.ndarray,
        starts: np.ndarray,
        scene_rows: np.ndarray,
        interpreted: dict[int, Program],
        backwards: bool = False,
    ) -> ProgramBatch:
        """Build a batch from token ids in execution order or, if ``backwards``, reversed prefix order."""
        rows = np.asarray(scene_rows)
        if rows.shape != (len(starts) - 1,):
            raise InputError(f"each program needs one scene, but {len(starts) - 1} programs have {rows.size}")
        if rows.size and (rows.dtype.kind not in "iu" or rows.min() < 0 or rows.max() >= len(self.scenes)):
            raise InputError(f"scene rows are integers from 0 to {len(self.scenes) - 1}")
        rows = rows.astype(np.uint32)
        layout, tokens = self.layout, self.world.catalogue.tokens
        operations = layout.mirrored if backwards else layout.instructions
        instructions, fused_starts = kernels.fuse(steps, starts, operations, layout.columns)
        valid = np.flatnonzero(starts[1:] > starts[:-1])
        compiled = self.masks.fit[rows[valid]] & layout.gives_answer[steps[starts[valid + 1] - 1]]
        compiled &= (fused_starts[1:] > fused_starts[:-1])[valid]
        for index in valid[~compiled].tolist():
            named = [tokens[i] for i in steps[starts[index] : starts[index + 1]].tolist()]
            if backwards:
                interpreted[index] = from_tokens(reversed(named), self.world)
            else:
                interpreted[index] = Program(tuple(map(self.world.catalogue.by_token.__getitem__, named)))
        return ProgramBatch(self, instructions, fused_starts, rows, interpreted)


def pack(
    programs: Iterable[ProgramLike | None] | np.ndarray, scenes: Sequence[Scene], world: World = CLEVR
) -> ProgramBatch:
    """Pack programs, in any notation or as an array of token ids, each with its own scene."""
    distinct = {id(scene): scene for scene in scenes}
    row_of = {key: row for row, key in enumerate(distinct)}
    rows = np.array([row_of[id(scene)] for scene in scenes], np.int64)
    table = SceneTable(distinct.values(), world)
    if hasattr(programs, "__array__"):  # a tensor too
        return table.pack_tokens(np.asarray(programs), rows)
    return table.pack_programs(programs, rows)
