"""What an image file's name tells."""

import re

IMAGE_NAME = re.compile(r".*\.(png|jpe?g|jfif|webp|bmp|gif|tiff?)", re.IGNORECASE)
_COCO_NAME = re.compile(r"(?:coco_[a-z]+\d{4}_)?(\d{12})")
_RELEASE_NAME = re.compile(r"CLEVR_([a-z0-9]+)_(\d{1,18})(\.\w+)?", re.IGNORECASE)


def image_key(filename: str) -> str:
    """What names of one image share, whatever their folders, letter case and ending. For COCO, the id."""
    name = _base_name(filename).lower()
    stem = name.rpartition(".")[0] if IMAGE_NAME.fullmatch(name) else name
    return str(int(coco[1])) if (coco := _COCO_NAME.fullmatch(stem)) else stem


def split_and_index(filename: str | None) -> tuple[str | None, int | None]:
    """What a name such as ``CLEVR_val_000012.png`` tells."""
    match = _RELEASE_NAME.fullmatch(_base_name(filename)) if filename else None
    return (match[1], int(match[2])) if match else (None, None)


def _base_name(filename: str) -> str:
    return filename.strip().rpartition("/")[2].rpartition("\\")[2]
