import errno

import pytest
from tqdm import tqdm

from mgn.io.journal import open_journal
from programs.errors import InputError


def squares(out, numbers, stop=None, maker="a"):
    """How many were resumed, and all results."""

    def work(rest):
        for number in rest:
            if number == stop:
                raise KeyboardInterrupt
            yield number**2

    with open_journal(out, int) as journal:
        resumed = journal.complete(numbers, lambda number: f"{maker}{number}", work, tqdm(disable=True))
        return resumed, list(journal.results())


@pytest.fixture
def stopped(tmp_path):
    with pytest.raises(KeyboardInterrupt):
        squares(tmp_path / "out", range(20), stop=12)
    return tmp_path / "out"


def test_a_journal_cut_at_any_byte_gives_the_whole_result(stopped):
    journal = stopped.with_name("out.partial")
    whole = journal.read_bytes()
    for length in range(len(whole) + 1):
        journal.write_bytes(whole[:length])
        assert squares(stopped, range(20)) == (whole[:length].count(b"\n"), [n * n for n in range(20)])
    assert not list(stopped.parent.iterdir())


@pytest.mark.parametrize(
    ("numbers", "maker", "resumed"),
    [(range(20), "b", 0), ([0, 1, 2, 7, 4], "a", 3), (range(5), "a", 5), (range(12), "a", 12)],
)
def test_only_results_of_the_same_inputs_are_kept(stopped, numbers, maker, resumed):
    assert squares(stopped, numbers, maker=maker) == (resumed, [n * n for n in numbers])


def test_a_damaged_result_is_made_again(stopped):
    journal = stopped.with_name("out.partial")
    journal.write_bytes(journal.read_bytes().replace(b"49\n", b"48\n"))
    assert squares(stopped, range(9)) == (7, [n * n for n in range(9)])


def test_a_second_run_is_refused_and_harms_nothing(stopped):
    with open_journal(stopped, int) as journal:
        for _ in range(2):
            with pytest.raises(InputError, match="another run is writing"):
                squares(stopped, range(3))
        assert len(list(journal.results())) == 12


def test_a_full_disk_says_what_to_do_and_keeps_the_work(stopped):
    with pytest.raises(OSError, match="make room"), open_journal(stopped, int):
        raise OSError(errno.ENOSPC, "No space left on device")
    assert squares(stopped, range(20))[0] == 12


@pytest.mark.parametrize("name", ["out", "out.partial", "out.lock"])
def test_no_input_is_touched(tmp_path, name):
    (tmp_path / name).write_text("mine")
    with pytest.raises(InputError, match="an input"), open_journal(tmp_path / "out", int, [tmp_path / name]):
        pass
    assert (tmp_path / name).read_text() == "mine"
