"""A file of the wrong kind is named as what it is."""

import gzip
import pickle
import tarfile
import zipfile

import numpy as np
import pytest
from PIL import Image

import mgn
from mgn.io.networks.files import read_network
from programs.errors import InputError


def zipped(*names):
    def write(path):
        with zipfile.ZipFile(path, "w") as archive:
            for name in names:
                archive.writestr(name, "a b\n")

    return write


def tarred(path):
    with tarfile.open(path, "w:gz") as archive:
        archive.add(__file__, "edges.txt")


KINDS = {
    "a.zip": (zipped("edges.txt"), "a ZIP archive; unpack it"),
    "a.xlsx": (zipped("[Content_Types].xml", "xl/workbook.xml"), "an Excel workbook; save the sheet as CSV"),
    "a.tar.gz": (tarred, "a tar archive"),
    "a.npz": (lambda path: np.savez(path, np.eye(2)), "an archive of NumPy arrays"),
    "a.npy": (lambda path: np.save(path, np.eye(2)), "a NumPy array"),
    "a.pkl.gz": (lambda path: path.write_bytes(gzip.compress(pickle.dumps([1]))), "a Python pickle"),
    "a.svg": (lambda path: path.write_text('<?xml version="1.0"?>\n<svg />'), "an SVG"),
    **{
        f"a.{kind}": (Image.new("RGB", (8, 8)).save, f"a {kind} picture")
        for kind in ("PNG", "JPEG", "GIF", "WebP", "TIFF", "BMP")
    },
}


@pytest.mark.parametrize("name", KINDS)
def test_the_readers_say_what_the_file_is(tmp_path, name):
    write, message = KINDS[name]
    write(tmp_path / name)
    for read in (read_network, mgn.read_scenes):
        with pytest.raises(InputError, match=f"{name}: is {message}"):
            read(tmp_path / name)


@pytest.mark.parametrize("first", ["PK", "BM", "GIF89a", "PAR1", "RIFF", "II*"])
def test_a_node_may_be_named_like_the_start_of_such_a_file(tmp_path, first):
    (tmp_path / "edges.csv").write_text(f"{first},b\nb,c\n")
    assert read_network(tmp_path / "edges.csv").number_of_edges() == 2
