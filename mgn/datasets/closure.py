"""The names under which CLOSURE's tests are released."""

import re
from pathlib import Path

from mgn.io.output import PathLike

# Each test, by the older name that its template file carries.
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

_FILE = re.compile(rf"(({'|'.join(TESTS)})_(val|test|baseline)|closure_train_questions)\..*")


def is_closure_file(path: PathLike) -> bool:
    return bool(_FILE.fullmatch(Path(path).name.lower()))
