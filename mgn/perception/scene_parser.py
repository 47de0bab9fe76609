"""Which scene parser reads a picture: that for CLEVR's renders, or that for photographs."""

import os
from contextlib import suppress
from pathlib import Path

from mgn.datasets.worlds import Worlds, as_worlds, defaults_for
from mgn.io.model_folder import find_model, model_kind
from mgn.io.output import PathLike
from mgn.perception.any_picture import AnyPictureParser
from mgn.perception.image_parser import PHOTO_PARSER, SceneParser
from programs.clevr import CLEVR
from programs.errors import InputError

ParserLike = SceneParser | PathLike | None


def open_parser(parser: ParserLike, device: str = "cpu", world: Worlds = CLEVR) -> SceneParser:
    """A parser as it is, or that of a folder or a name. By default, the shipped one for ``world``; of
    several worlds, the one that suits each picture.

    A folder of the hub's models is taken for the shipped photograph parser's copies of them.
    """
    if not isinstance(parser, str | os.PathLike | None):
        return parser
    is_copy = parser is not None and any(Path(parser).glob("*/model.safetensors"))
    if parser is not None and Path(parser, "model.safetensors").is_file():
        raise InputError(f"{parser}: is one model of the hub's; give the folder that holds both copies")
    kinds = {defaults_for(one).image_parser for one in as_worlds(world)}
    if not parser and len(kinds) > 1:
        return AnyPictureParser(None, device)
    if not (is_copy or (_is_for_photographs(parser) if parser else "photographs" in kinds)):
        return SceneParser(parser, device)
    from mgn.perception.photographs.parser import PhotoParser

    return PhotoParser(None, device, parser) if is_copy else PhotoParser(parser, device)


def _is_for_photographs(name: PathLike) -> bool:
    with suppress(InputError):  # loading it says what is wrong
        return model_kind(find_model(name)) == PHOTO_PARSER
    return False
