from pathlib import Path
from stat import S_IMODE

import pytest

from mgn import InputError
from mgn.io.journal import open_journal
from mgn.io.output import atomic_path, atomic_paths


def test_the_next_writer_clears_away_a_killed_ones_draft(tmp_path):
    with atomic_path(tmp_path / "out.txt") as draft:
        draft.write_text("old")
    draft.parent.mkdir()
    draft.write_text("half")
    with atomic_path(tmp_path / "out.txt") as draft:
        assert not draft.exists()
        draft.write_text("new")
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"out.txt": "new"}


def test_a_second_writer_is_refused_and_does_no_harm(tmp_path):
    with atomic_path(tmp_path / "out.txt") as draft:
        draft.write_text("first")
        with pytest.raises(InputError, match="another run"), atomic_path(tmp_path / "out.txt"):
            pass
    assert (tmp_path / "out.txt").read_text() == "first"


def test_files_that_belong_together_are_never_of_two_ages(tmp_path, monkeypatch):
    paths, seen, replace = [tmp_path / "weights", tmp_path / "config"], [], Path.replace
    for path in paths:
        path.write_text("old")

    def watched(draft, target):
        replace(draft, target)
        seen.append({path.read_text() for path in paths if path.exists()})

    monkeypatch.setattr(Path, "replace", watched)
    with atomic_paths(paths) as drafts:
        for draft in drafts:
            draft.write_text("new")
    assert seen == [{"new"}, {"new"}]


@pytest.mark.parametrize("mode", [0o600, 0o664, 0o750])
def test_a_replaced_file_keeps_its_permissions_and_so_does_unfinished_work(tmp_path, mode):
    (out := tmp_path / "out.txt").write_text("old")
    out.chmod(mode)
    with open_journal(out, dict) as journal, atomic_path(out) as draft:
        draft.write_text("new")
        assert (S_IMODE(journal.path.stat().st_mode), S_IMODE(draft.parent.stat().st_mode)) == (mode, 0o700)
    assert (out.read_text(), S_IMODE(out.stat().st_mode)) == ("new", mode)
