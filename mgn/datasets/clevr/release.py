"""Find the files of a split in an unpacked CLEVR release."""

from dataclasses import dataclass
from pathlib import Path

from mgn.io.output import PathLike
from programs.errors import InputError


@dataclass(frozen=True)
class SplitPaths:
    """The paths of one split in CLEVR's layout. A test split has no scenes, and images may be missing."""

    folder: Path
    name: str

    @property
    def questions(self) -> Path:
        return self._json("questions")

    @property
    def scenes(self) -> Path:
        return self._json("scenes")

    @property
    def images(self) -> Path:
        return self.folder / "images" / self.name

    def _json(self, kind: str) -> Path:
        plain = self.folder / kind / f"CLEVR_{self.name}_{kind}.json"
        packed = plain.with_suffix(".json.gz")
        return packed if packed.exists() and not plain.exists() else plain


def find_split(folder: PathLike, name: str) -> SplitPaths:
    """Find the split ``name`` of the CLEVR release in ``folder``, or of the only release directly below."""
    pattern = "questions/CLEVR_*_questions.json*"
    files = list(Path(folder).glob(pattern)) or list(Path(folder).glob(f"*/{pattern}"))
    roots = sorted({file.parent.parent for file in files})
    if not roots:
        raise InputError(
            f"{folder}: is not a release folder: it has no questions/CLEVR_<split>_questions.json"
        )
    if len(roots) > 1:
        raise InputError(f"{folder}: holds several releases; name one of {', '.join(map(str, roots))}")
    names = sorted({file.name.removeprefix("CLEVR_").rpartition("_questions")[0] for file in files})
    for known in names:
        if known.lower() == name.lower():
            return SplitPaths(roots[0], known)
    raise InputError(f"{roots[0]}: has no split {name!r}; it has {', '.join(names)}")
