import json

import numpy as np
import pytest

from mgn.datasets.records import Question
from mgn.datasets.region_store import INDEX, ROWS, RegionStore, write_regions
from mgn.datasets.region_tsv import iter_region_files
from programs.errors import InputError
from tests.datasets.photo_samples import tsv_line

FIRST = tsv_line(9, [[20, 10, 100, 100], [0, 0, 210, 25]], [[1, 2, 3], [4, 5, 6]])
SECOND = tsv_line("n1", [[50, 50, 200, 75]], [[7, 8, 9]], size=(100, 200), labels="abcd")  # LXMERT's


def convert(folder, *texts):
    paths = [folder / f"{number}.tsv" for number in range(len(texts))]
    for path, text in zip(paths, texts, strict=True):
        path.write_text(text)
    write_regions(folder / "store", iter_region_files(paths))
    return RegionStore(folder / "store")


def test_several_files_make_one_store_with_boxes_as_shares(tmp_path):
    store = convert(tmp_path, FIRST, SECOND)
    coco = store.for_question(Question("", image_filename="COCO_val2014_000000000009.jpg"))
    gqa = store.for_question(Question("", image_filename="n1.jpg"))
    assert (len(store), store.width, store.detector) == (2, 3, None)
    assert coco.features.tolist() == [[1, 2, 3], [4, 5, 6]] and gqa.features.tolist() == [[7, 8, 9]]
    np.testing.assert_allclose(coco.positions, [[0.1, 0.1, 0.5, 1], [0, 0, 1, 0.25]])
    np.testing.assert_allclose(gqa.positions, [[0.25, 0.5, 1, 0.75]])
    with pytest.raises(InputError, match=r"has no regions for question 0 \(n2.jpg\)"):
        store.for_question(Question("", image_filename="n2.jpg"))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (SECOND + FIRST[:-7], "line 2: its features .* cut short"),
        (FIRST.replace("\t", ","), "line 1: has 1 column"),
        (FIRST + tsv_line(9, [[0, 0, 1, 1]], [[7, 7, 7]]), "'9' occurs twice, with different regions"),
        (FIRST + tsv_line(3, [[0, 0, 1, 1]], [[1]]), "has 1 features a region, but those before it have 3"),
        (tsv_line(3, [[0, 0, 1, 1]], [[np.nan]]), "not all numbers"),
        (tsv_line(3, [[0, 0, 1, 1]], [[1]], size=(0, 5)), "above 0"),
        ("", "no regions"),
    ],
)
def test_a_bad_file_is_refused_and_the_old_store_stays(tmp_path, text, message):
    convert(tmp_path, SECOND)
    before = {path.name: path.read_bytes() for path in (tmp_path / "store").iterdir()}
    with pytest.raises(InputError, match=message):
        convert(tmp_path, text)
    assert {path.name: path.read_bytes() for path in (tmp_path / "store").iterdir()} == before


def test_a_damaged_or_newer_store_is_refused(tmp_path):
    folder = convert(tmp_path, FIRST).folder
    (folder / ROWS).write_bytes(b"1234")
    with pytest.raises(InputError, match="cut short"):
        RegionStore(folder)
    (folder / INDEX).write_text(json.dumps({"format_version": 2}))
    with pytest.raises(InputError, match="upgrade mgn"):
        RegionStore(folder)
    with pytest.raises(InputError, match="mgn data regions"):
        RegionStore(tmp_path / "0.tsv")


def test_the_real_sample(data, tmp_path):
    write_regions(tmp_path, iter_region_files([data / "vqav2/features_36.tsv"]))
    regions = RegionStore(tmp_path).for_question(Question("", image_index=283426))
    assert regions.features.shape == (36, 2048)
    assert (regions.positions[:, :2] < regions.positions[:, 2:]).all()
    assert regions.positions.max(0)[2:] == pytest.approx(1, abs=0.005)  # so width and height are not swapped


def test_equal_repeats_are_kept_once_and_a_failure_leaves_no_folder(tmp_path):
    with pytest.raises(InputError):
        convert(tmp_path, "")
    assert not (tmp_path / "store").exists()
    convert(tmp_path, FIRST + SECOND)
    once = {path.name: path.read_bytes() for path in (tmp_path / "store").iterdir()}
    convert(tmp_path, FIRST + SECOND + FIRST)
    assert {path.name: path.read_bytes() for path in (tmp_path / "store").iterdir()} == once
