"""Pairs of a true and a false phrase about an image, as in VL-CheckList (Zhao et al., 2022)."""

import msgspec

from mgn.datasets.spelling import plain
from mgn.io.decoding import decode_json, open_text
from mgn.io.output import PathLike


class CaptionPair(msgspec.Struct, frozen=True, rename={"image_index": "imageId"}):
    """A true and a false caption of one image."""

    image_index: int
    true: str
    false: str


def read_caption_pairs(path: PathLike) -> list[CaptionPair]:
    """Read caption pairs from a JSON list of records with ``imageId``, ``true`` and ``false``."""
    with open_text(path) as text:
        pairs = decode_json(text.read(), list[CaptionPair], strict=False)
    return [CaptionPair(pair.image_index, plain(pair.true), plain(pair.false)) for pair in pairs]
