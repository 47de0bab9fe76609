import importlib
import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from programs.errors import InputError
from tests.fuzz import h5_files
from tests.fuzz.mutation import mutate
from tests.fuzz.oracle import attempt
from tests.fuzz.run import TARGETS


@pytest.fixture(scope="module", params=[name for name in TARGETS if name != "h5_files"])
def target(request, tmp_path_factory):
    module, scratch = importlib.import_module(f"tests.fuzz.{request.param}"), tmp_path_factory.mktemp("fuzz")
    return module, list(module.seeds(scratch)), scratch


def test_each_form_has_a_seed_and_each_seed_is_accepted(target):
    module, seeds, scratch = target
    assert {form for form, _ in seeds} == set(module.FORMS)
    assert all(module.check(form, content, scratch) for form, content in seeds)


@settings(max_examples=150)
@given(seed=st.integers(0, 2**32), changes=st.integers(1, 3))
def test_changed_parts_are_read_or_clearly_refused(target, seed, changes):
    module, seeds, scratch = target
    rng = random.Random(seed)
    form, content = rng.choice(seeds)
    for _ in range(changes):
        content = mutate(content, rng, module.WORDS)
    module.check(form, content, scratch)


@settings(max_examples=50)
@given(seed=st.integers(0, 2**32), patch=st.binary(max_size=8))
def test_damaged_bytes_are_read_or_clearly_refused(target, seed, patch):
    module, seeds, scratch = target
    rng = random.Random(seed)
    form, content = rng.choice(seeds)
    start, lost = rng.randint(0, len(content)), rng.choice((0, len(patch), len(content)))
    module.check(form, content[:start] + patch + content[start + lost :], scratch)


def test_a_few_changed_h5_files_are_read_or_clearly_refused(tmp_path):
    """Only a few, since each takes a process."""
    rng = random.Random(0)
    for form, content in h5_files.seeds(tmp_path):
        assert h5_files.check(form, content, tmp_path)
        for _ in range(8):
            h5_files.check(form, mutate(content, rng, h5_files.WORDS), tmp_path)


@pytest.mark.parametrize("error", [KeyError("x"), ValueError("x"), InputError("two\nlines"), InputError("")])
def test_only_a_clear_refusal_passes(error):
    def parser():
        raise error

    with pytest.raises((KeyError, ValueError, AssertionError)):
        attempt(parser)
