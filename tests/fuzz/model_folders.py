"""A small model of each kind, with one part replaced. A folder that opens must also do its job."""

import math
import sys
import zlib
from contextlib import contextmanager
from functools import cache

import msgspec
import torch

import mgn
from mgn.captions.checker import CaptionChecker
from mgn.io.images import read_image
from mgn.io.model_folder import CONFIG, SHIPPED, WEIGHTS
from mgn.nn.settings import EncoderSettings
from mgn.perception.image_parser import load_parser
from mgn.reasoners.deal.reasoner import DEAL
from mgn.reasoners.deal.settings import DEALConfig, DEALSettings, RegionSpec
from mgn.reasoners.mgn.reasoner import MGN
from mgn.reasoners.mgn.settings import MARKERS, MGNConfig, MGNSettings
from mgn.reasoners.paper.caption_settings import ClassifierConfig, ClassifierSettings
from programs.generator.settings import GeneratorSettings
from programs.world import Relation, World
from tests.executor.samples import scene_of
from tests.fuzz.oracle import attempt

KINDS = ["mgn", "deal", "caption-truth", "parser"]
# The weights file is a header of JSON, and then the numbers.
FORMS = [(kind, part) for kind in KINDS for part in ("config", "header", "numbers")]
WORDS = [
    *KINDS,
    *MARKERS,
    *[
        "gin",
        "gcn",
        "none",
        "heatmap",
        "scenes",
        "regions",
        "size",
        "color",
        "object",
        "same",
        "cat",
        "thing",
    ],
    *[
        "F64",
        "F32",
        "F16",
        "BF16",
        "I32",
        "U32",
        "I64",
        "BOOL",
        "F8_E4M3",
        "F8_E8M0",
        "F4",
        "C64",
        "__metadata__",
    ],
]

_WORLD = World(
    {"coat": {"plain": (), "striped": ("banded",)}, "animal": {"cat": (), "mouse": ()}},
    {"behind": Relation(("behind",), (0.0, 1.0, 0.0))},
    aliases={"kitten": "cat"},
    plurals={"mouse": "mice"},
)
_SCENE = scene_of(["plain cat", "striped mouse"], world=_WORLD)
_SMALL = EncoderSettings(4, 2, 4, language_layers=1, vision_layers=0, cross_layers=1, concepts=2, reach=1)


def seeds(scratch):
    for kind in KINDS:
        config, header, _ = _parts(kind, scratch)
        yield (kind, "config"), config
        yield (kind, "header"), header
        yield (kind, "numbers"), b""


def check(form, content, scratch):
    kind, part = form
    config, header, numbers = _parts(kind, scratch)
    if part == "numbers":
        start = zlib.crc32(content) % len(numbers)
        numbers = (numbers[:start] + content + numbers[start + len(content) :])[: len(numbers)]
    config, header = content if part == "config" else config, content if part == "header" else header
    folder = write_folder(scratch / "model", config, len(header).to_bytes(8, "little") + header + numbers)
    with _without_the_hub():
        model = attempt(open_model, kind, folder)
        return model is not None and attempt(use, kind, model) is not None


def open_model(kind, folder):
    return {"caption-truth": CaptionChecker.load, "parser": load_parser}.get(kind, mgn.load)(folder)


def use(kind, model):
    if kind == "parser":
        result = model.parse([_picture()])[0]
        figures = [number for item in result.objects for number in (*item.position, item.confidence)]
    elif kind == "caption-truth":
        result = model.check(_SCENE, "There is a mouse behind a plain kitten.")
        figures = [result.probability]
    else:
        result = model.ask(_SCENE, "How many mice are behind the plian kitten?")
        figures = [result.confidence or 0]
    assert all(map(math.isfinite, figures))
    return result


def write_folder(folder, config, weights):
    folder.mkdir(exist_ok=True)
    (folder / CONFIG).write_bytes(config)
    (folder / WEIGHTS).unlink(missing_ok=True)  # an earlier model may still have it mapped
    (folder / WEIGHTS).write_bytes(weights)
    return folder


@cache
def sound_folder(kind, scratch):
    if kind == "parser":
        return SHIPPED / "parser"  # its sizes are fixed
    torch.manual_seed(0)
    words = ("how", "many", "is", "the")
    if kind == "mgn":
        settings = MGNSettings(feature_width=4, node_width=4, beam=2, generator=GeneratorSettings(4, 4, 4))
        model = MGN(MGNConfig(_WORLD, settings, (*MARKERS, *words)))
    elif kind == "deal":
        model = DEAL(DEALConfig(_WORLD, DEALSettings(_SMALL), RegionSpec("scenes", 4, 1), words, ("0", "1")))
    else:
        model = CaptionChecker(ClassifierConfig(_WORLD, ClassifierSettings(feature_width=4, node_width=4)))
    model.save(scratch / kind)
    return scratch / kind


@cache
def _parts(kind, scratch):
    folder = sound_folder(kind, scratch)
    config, weights = (folder / CONFIG).read_bytes(), (folder / WEIGHTS).read_bytes()
    end = 8 + int.from_bytes(weights[:8], "little")
    return msgspec.json.format(config, indent=-1), weights[8:end], weights[end:]


@cache
def _picture():
    return read_image(SHIPPED.parent / "experiments" / "demo.png")


@contextmanager
def _without_the_hub():
    """A changed config may name any BERT or detector. None is to be looked for."""
    before = {name: sys.modules.pop(name) for name in ["transformers"] if name in sys.modules}
    sys.modules["transformers"] = None
    try:
        yield
    finally:
        del sys.modules["transformers"]
        sys.modules.update(before)
