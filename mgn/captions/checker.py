"""A trained caption classifier, as users meet it."""

from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING

import torch

from mgn.captions import statements
from mgn.captions.claims import claims_of
from mgn.captions.classifier import CaptionClassifier
from mgn.captions.settings import KIND, ClassifierConfig
from mgn.captions.verdict import Claim, Verdict
from mgn.io.model_folder import model_kind, read_config, read_model, write_model
from mgn.io.output import PathLike
from mgn.nn.default_device import DEFAULT_DEVICE
from mgn.nn.devices import find_device
from mgn.perception.example import not_clevr
from mgn.perception.photographs.scenes import PhotoScene
from mgn.perception.scene_parser import SceneParser, open_parser
from mgn.perception.sources import load_scene
from mgn.reasoners.loading import model_folder
from mgn.reasoners.mgn.caption_programs import caption_programs
from mgn.reasoners.mgn.confidence import left_out
from mgn.reasoners.mgn.label_graphs import Query
from mgn.reasoners.mgn.reasoner import MGN
from mgn.reasoners.mgn.settings import MGNConfig
from mgn.reasoners.mgn.soft_running import SoftRunner
from parsers.text.lexicon import TextError

if TYPE_CHECKING:
    from executor.scene import Scene
    from mgn.io.images import ImageSource


def judges_captions(config: MGNConfig) -> bool:
    return bool(config.world.open or config.wording)


class CaptionChecker:
    """Says whether a caption is true of a scene or a picture. Make one with `load`."""

    def __init__(self, config: ClassifierConfig, device: str = DEFAULT_DEVICE) -> None:
        self.config, self.world, self.device = config, config.world, device
        self.network = CaptionClassifier(config.world, config.settings).to(find_device(device)).eval()

    @classmethod
    def load(cls, model: PathLike | None = None, device: str = DEFAULT_DEVICE) -> "CaptionChecker":
        """An MGN that reads people's wording, as the default "everyday" does, or real scene graphs, as
        "gqa" does; or the paper's classifier, "caption-truth". A folder may hold any of these."""
        folder = model_folder(model)
        if model_kind(folder) == "mgn" and judges_captions(read_config(folder, "mgn", MGNConfig)):
            return _ProgramChecker(MGN.load(folder, device))
        return read_model(folder, KIND, ClassifierConfig, lambda config: cls(config, device))

    def save(self, folder: PathLike) -> None:
        """Write the folder that `load` opens."""
        write_model(folder, KIND, self.config, self.network)

    @torch.no_grad()
    def check(
        self,
        source: "Scene | ImageSource",
        caption: str,
        image_index: int | None = None,
        parser: PathLike | None = None,
    ) -> Verdict:
        """Judge a caption of a scene, a scene file or an image."""
        if not caption.strip():
            raise TextError("the caption is empty")
        scene = load_scene(source, image_index, self.world, parser or self._parser, self.device)
        return replace(self._judge(caption, scene), warning=not_clevr(scene))

    @cached_property
    def _parser(self) -> SceneParser:
        return open_parser(None, self.device, self.world)

    def _judge(self, caption: str, scene: "Scene") -> Verdict:
        network = self.network
        parsed = network.parser.parse(caption)
        graphs = claims_of(parsed, self.world)
        matching = network.match(
            [network.encode(graph) for graph in graphs], [network.view(scene)] * len(graphs)
        )
        chances = network.judge(matching).sigmoid().tolist()
        claims = tuple(
            Claim(graph.text, chance > 0.5, chance) for graph, chance in zip(graphs, chances, strict=True)
        )
        return Verdict(min(chances) > 0.5, min(chances), claims, parsed.unknown_words, parsed.corrections)


class _ProgramChecker(CaptionChecker):
    """Runs a caption's program. In an open world, a judge then weighs how well its parts fit."""

    def __init__(self, reasoner: MGN) -> None:
        self.reasoner, self.world, self.device = reasoner, reasoner.world, reasoner.device
        self.config, self.network = reasoner.config, reasoner.network  # type: ignore[assignment]

    def save(self, folder: PathLike) -> None:
        self.reasoner.save(folder)

    def _judge(self, caption: str, scene: "Scene") -> Verdict:
        if self.reasoner.config.wording:
            return statements.judge(self.reasoner, caption, scene)
        network, text = self.reasoner.network, self.reasoner.text_parser.parse(caption)
        assert network.matcher is not None and network.judge is not None and network.vectors is not None
        (program,) = caption_programs(network, [text])
        matching = network.matcher(
            [Query(program)], [SoftRunner(network.matcher, self.world).target_for(program, scene)]
        )
        if isinstance(scene, PhotoScene):  # the judge makes up for what a graph's labellers left out
            chance = matching.run(0).likelihood(["yes"]).item()
        else:
            signs = network.judge.signs([caption], matching, network.vectors)
            chance = network.judge(signs).double().sigmoid().item()
        return Verdict(
            chance > 0.5, chance, (Claim(caption, chance > 0.5, chance),), tuple(left_out(text, program)), ()
        )
