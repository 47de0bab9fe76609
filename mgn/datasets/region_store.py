"""A memory-mapped store of region features: ``index.json`` and a file of raw floats, with no pickle."""

import hashlib
from collections.abc import Iterable
from itertools import accumulate, pairwise
from pathlib import Path
from typing import Annotated

import msgspec
import numpy as np

from mgn.datasets.records import Question
from mgn.datasets.regions import Regions
from mgn.io.image_names import image_key
from mgn.io.output import PathLike, atomic_paths
from programs.errors import InputError

FORMAT_VERSION = 1
INDEX, ROWS = "index.json", "regions.f32"

_NUMBER = np.dtype("<f4")
_BOX = 4  # a row is a region's box, and then its features
_AGAIN = "make it again with `mgn data regions`"


class _Header(msgspec.Struct):
    format_version: int


class _Index(_Header):
    width: Annotated[int, msgspec.Meta(ge=1)]
    detector: str | None
    counts: dict[str, Annotated[int, msgspec.Meta(ge=0)]]  # rows per image, in file order


class RegionStore:
    """The region features of many images, in a folder that `write_regions` created.

    Only the regions that are used are read from disk.

    Attributes:
        width: the number of features per region.
        detector: the name of the detector that found the regions, if they are not from a TSV file.
    """

    def __init__(self, folder: PathLike) -> None:
        self.folder = Path(folder)
        index = _read_index(self.folder)
        self.width, self.detector = index.width, index.detector
        ends = list(accumulate(index.counts.values(), initial=0))
        self._spans = dict(zip(index.counts, pairwise(ends), strict=True))
        path, shape = self.folder / ROWS, (ends[-1], _BOX + self.width)
        if not ends[-1] or path.stat().st_size != shape[0] * shape[1] * _NUMBER.itemsize:
            raise InputError(f"{path}: is cut short, or belongs to another {INDEX}; {_AGAIN}")
        self._rows = np.asarray(np.memmap(path, _NUMBER, "r", shape=shape))

    def __len__(self) -> int:
        return len(self._spans)

    def __contains__(self, question: Question) -> bool:
        return _key(question) in self._spans

    def check_detector(self, name: str | None) -> None:
        """Reject regions from another detector, whose features may be as wide but mean something else."""
        if name and self.detector not in (None, name):
            raise InputError(f"{self.folder}: has {self.detector}'s regions, but the model needs {name}'s")

    def for_question(self, question: Question) -> Regions:
        """Return the regions of the question's image, as read-only views of the file."""
        if question not in self:
            raise InputError(f"{self.folder}: has no regions for {question.label}")
        rows = self._rows[slice(*self._spans[_key(question)])]
        return Regions(rows[:, _BOX:], rows[:, :_BOX])


def write_regions(out: PathLike, named: Iterable[tuple[str, Regions]], detector: str | None = None) -> int:
    """Stream (image name, regions) pairs into a new store at ``out``, and return the number of images."""
    folder = Path(out)
    if folder.is_file():
        raise InputError(f"{folder}: is a file; name a folder to write")
    if (folder / INDEX).exists() and not (folder / ROWS).exists():
        raise InputError(f"{folder}: has an {INDEX} that is not a region store's; name another folder")
    counts: dict[str, int] = {}
    digests: dict[str, bytes] = {}  # GQA's published files overlap
    width = 0
    with atomic_paths([folder / ROWS, folder / INDEX]) as (rows, index), rows.open("wb") as file:
        for name, regions in named:
            width = width or regions.features.shape[1]
            if regions.features.shape[1] != width:
                raise InputError(
                    f"the image {name!r} has {regions.features.shape[1]} features a region, "
                    f"but those before it have {width}"
                )
            if regions.positions.shape != (len(regions), _BOX):
                raise InputError(f"the image {name!r} needs a box for each region")
            key = image_key(name)
            numbers = np.hstack([regions.positions, regions.features]).astype(_NUMBER).tobytes()
            digest = hashlib.blake2b(numbers, digest_size=16).digest()
            if key not in counts:
                counts[key], digests[key] = len(regions), digest
                file.write(numbers)
            elif digests[key] != digest:
                raise InputError(f"the image {name!r} occurs twice, with different regions")
        if not any(counts.values()):
            raise InputError("there are no regions to store")
        index.write_bytes(msgspec.json.encode(_Index(FORMAT_VERSION, width, detector, counts)))
    return len(counts)


def _key(question: Question) -> str:
    return image_key(question.image_filename or str(question.image_index))


def _read_index(folder: Path) -> _Index:
    if not ((folder / INDEX).is_file() and (folder / ROWS).is_file()):
        raise InputError(f"{folder}: is not a region store; make one with `mgn data regions`")
    text = (folder / INDEX).read_bytes()
    try:
        version = msgspec.json.decode(text, type=_Header).format_version
        if version > FORMAT_VERSION:
            raise InputError(
                f"{folder}: the store has format {version}, and this version of mgn reads "
                f"up to {FORMAT_VERSION}; upgrade mgn"
            )
        return msgspec.json.decode(text, type=_Index)
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise InputError(f"{folder / INDEX}: {error}; {_AGAIN}") from None
