"""Parse and compare image file names."""

import re
from collections.abc import Mapping, Sequence
from functools import lru_cache

IMAGE_NAME = re.compile(r".*\.(png|jpe?g|jfif|webp|bmp|gif|tiff?|avif|hei[cf])", re.IGNORECASE)
_IMAGE_FIELDS = (
    *("image", "filename", "file_name", "image_file", "image_file_name", "image_name"),
    *("image_path", "img_path", "img", "file_path", "filepath", "path"),
)
_ANY_FOLDER = {
    "",
    ".",
    "..",
    "images",
    "image",
    "imgs",
    "img",
    "pictures",
    "photos",
    "data",
}  # generic folder names, which do not help to identify an image
_COCO_NAME = re.compile(r"(?:coco_[a-z]+\d{4}_)?(\d{12})")
_RELEASE_NAME = re.compile(r"CLEVR_([a-z0-9]+)_(\d{1,18})(\.\w+)?", re.IGNORECASE)


@lru_cache(maxsize=256)  # the questions about one image are usually adjacent
def image_key(filename: str) -> str:
    """Return a key for an image that ignores folders, letter case and extension. For COCO it is the id."""
    name = _base_name(filename).lower()
    stem = name.rpartition(".")[0] if IMAGE_NAME.fullmatch(name) else name
    return str(int(coco[1])) if (coco := _COCO_NAME.fullmatch(stem)) else stem


def named_image(fields: Mapping[str, str]) -> str | None:
    """Return the image file that a record names in a field other than ``image_filename``."""
    values = (fields.get(name, "").strip() for name in _IMAGE_FIELDS)
    return next(filter(IMAGE_NAME.fullmatch, values), None)


def index_of(image_id: str) -> int | None:
    """Return an id as an integer, if it is one. "007" is not 7, but "7.0", as spreadsheets write it, is."""
    return int(whole[1]) if (whole := re.fullmatch(r"(0|[1-9][0-9]{0,17})(\.0)?", image_id)) else None


def index_or_name(text: str) -> int | str:
    """Read what a user typed to choose a scene: an index if it is a whole number, and otherwise a name."""
    index = index_of(text.strip())
    return text.strip() if index is None else index


def plain_id(text: str) -> str:
    """Return an id without the spaces or the ".0" that a spreadsheet adds."""
    return str(index_or_name(text))


def split_and_index(filename: str | None) -> tuple[str | None, int | None]:
    """Parse the split and the image index from a name such as ``CLEVR_val_000012.png``."""
    match = _RELEASE_NAME.fullmatch(_base_name(filename)) if filename else None
    return (match[1], int(match[2])) if match else (None, None)


def folders_of(filename: str) -> list[str]:
    """List the folders in a path, innermost first. CLEVR and COCO names are unique, so they get none."""
    *folders, name = re.split(r"[/\\]", filename.strip().lower())
    if _RELEASE_NAME.fullmatch(name) or _COCO_NAME.fullmatch(name.partition(".")[0]):
        return []
    return [folder for folder in reversed(folders) if folder not in _ANY_FOLDER]


def best_placed(filename: str, others: Sequence[str]) -> list[int]:
    """Return the indices of the paths in ``others`` whose folders best match those of ``filename``.

    All of them have the same `image_key`. Folders are compared from the innermost, as far as both paths go.
    """
    wanted, depths = folders_of(filename), {}
    for index, theirs in enumerate(map(folders_of, others)):
        pairs = list(zip(wanted, theirs, strict=False))
        if all(ours == other for ours, other in pairs):
            depths[index] = len(pairs)
    return [index for index, depth in depths.items() if depth == max(depths.values())]


def _base_name(filename: str) -> str:
    return filename.strip().rpartition("/")[2].rpartition("\\")[2]
