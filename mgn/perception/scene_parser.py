"""Choosing between the scene parser for CLEVR renders and the one for photographs."""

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
    """Open the parser with the given folder or name. A `SceneParser` is returned unchanged.

    The default is the shipped parser for ``world``; with several worlds, it is chosen for each picture. A
    folder of hub models is taken as local copies for the shipped photograph parser.
    """
    if not isinstance(parser, str | os.PathLike | None):
        return parser
    is_copy = parser is not None and any(Path(parser).glob("*/model.safetensors"))
    if parser is not None and Path(parser, "model.safetensors").is_file():
        raise InputError(f"{parser}: is a single hub model; give the folder that holds both copies")
    kinds = {defaults_for(one).image_parser for one in as_worlds(world)}
    if not parser and len(kinds) > 1:
        return AnyPictureParser(None, device)
    if not (is_copy or (_is_for_photographs(parser) if parser else "photographs" in kinds)):
        return SceneParser(parser, device)
    from mgn.perception.photographs.parser import PhotoParser

    return PhotoParser(None, device, parser) if is_copy else PhotoParser(parser, device)


def _is_for_photographs(name: PathLike) -> bool:
    with suppress(InputError):  # the error is reported when the parser is loaded
        return model_kind(find_model(name)) == PHOTO_PARSER
    return False
