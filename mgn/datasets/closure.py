"""The names under which CLOSURE's tests are released."""

import re
from pathlib import Path

from mgn.io.output import PathLike

# Maps the older name of each template file to the name of its test.
TEST_OF_TEMPLATE = {
    "and_sim_loc": "and_mat_spa",
    "or_sim": "or_mat",
    "or_sim_loc": "or_mat_spa",
    "compare_sim": "compare_mat",
    "compare_sim_loc": "compare_mat_spa",
    "chain_loc_sim": "embed_spa_mat",
    "chain_sim_loc": "embed_mat_spa",
}
TESTS = tuple(TEST_OF_TEMPLATE.values())

# This also matches converted or copied files, such as or_mat_val_questions.h5 and "or_mat_val (1).json".
_FILE = re.compile(rf"(?<![a-z])(({'|'.join(TESTS)})_(val|test|baseline)|closure_train_questions)(?![a-z])")


def is_closure_file(path: PathLike) -> bool:
    return any(_FILE.search(name.lower()) for name in (Path(path).name, Path(path).resolve().name))
