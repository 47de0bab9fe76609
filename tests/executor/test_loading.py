"""The operations are defined above `programs`, and are there wherever a world is used."""

import pickle
import subprocess
import sys
from dataclasses import replace

import pytest

import mgn


def output_of(code, given=b""):
    done = subprocess.run([sys.executable, "-c", code], input=given, capture_output=True, check=False)
    return (done.stdout + done.stderr).decode().strip()


def test_programs_does_not_load_the_executor_and_says_what_is_missing():
    code = """
import sys
from programs.notation import parse_program
try:
    parse_program("count(scene)")
except RuntimeError as error:
    print("executor" in sys.modules, error)
"""
    assert output_of(code) == "False the operations are not defined yet; import mgn or executor first"


def test_importing_mgn_defines_the_operations_and_loads_nothing_heavy():
    code = """
import sys, mgn
from programs.clevr import CLEVR
print("count" in CLEVR.catalogue.ids, {"numpy", "numba", "torch", "spacy"} & sys.modules.keys())
"""
    assert output_of(code) == "True set()"


@pytest.mark.parametrize("used", [False, True])
def test_a_world_works_in_a_process_that_only_unpickles_it(used):
    world = replace(mgn.OPEN)
    if used:
        mgn.parse_program("list[color](exclude[red](scene))", world)
    code = "import pickle, sys; print(pickle.load(sys.stdin.buffer).find_function('list', 'name'))"
    assert output_of(code, pickle.dumps(world)) == "list[name]"
    assert pickle.loads(pickle.dumps(world)) == world
