"""Programs in all three notations. One that is read must write back the same, and run."""

import json
import random

from executor.interpreter import execute
from programs.clevr import CLEVR
from programs.notation import parse_program
from tests.executor.samples import ROW, random_program
from tests.fuzz.oracle import as_typed, attempt

FORMS = ["text"]
WORDS = [
    *CLEVR.catalogue.tokens,
    *CLEVR.catalogue.names(),
    *'()[],"',
    *["function", "type", "inputs", "value_inputs", "side_inputs", "red", "big", "left", "union(scene, "],
]


def seeds(scratch):
    rng = random.Random(0)
    for program in (random_program(rng) for _ in range(12)):
        for text in (str(program), json.dumps(program.to_tokens()), json.dumps(program.to_json())):
            yield "text", text.encode()
    yield "text", b" Count( filter_color [ 'Red' ] ( scene() ) ) "
    yield (
        "text",
        b'[{"type": "scene"}, {"type": "union", "inputs": [0, 0]}, {"type": "count", "inputs": [1]}]',
    )


def check(form, content, scratch):
    program = attempt(parse_program, as_typed(content))
    if program is None:
        return False
    for notation in (str(program), program.to_tokens(), program.to_json()):
        assert parse_program(notation) == program
    execute(program, ROW)
    return True
