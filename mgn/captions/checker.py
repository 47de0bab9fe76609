"""The public interface for checking captions."""

from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, cast

import torch

from mgn.captions import statements
from mgn.captions.verdict import Claim, Verdict
from mgn.io.model_folder import model_kind, read_config, read_model, write_model
from mgn.io.output import PathLike
from mgn.nn.default_device import DEFAULT_DEVICE
from mgn.nn.devices import find_device
from mgn.perception.example import not_clevr
from mgn.perception.scene_parser import SceneParser, open_parser
from mgn.perception.sources import load_scene
from mgn.reasoners.loading import load, model_folder
from mgn.reasoners.mgn.reasoner import MGN
from mgn.reasoners.mgn.settings import MGNConfig
from mgn.reasoners.paper.caption_claims import claims_of
from mgn.reasoners.paper.caption_settings import KIND, ClassifierConfig
from parsers.text.lexicon import check_question
from programs.errors import InputError
from programs.world import World

if TYPE_CHECKING:
    from executor.scene import Scene
    from mgn.datasets.given_scenes import SceneLike
    from mgn.io.images import ImageSource


def judges_captions(config: MGNConfig) -> bool:
    """Whether the model can judge captions. With the rule-based parser it knows only CLEVR's questions."""
    return config.settings.parser != "rules"


class CaptionChecker:
    """Says whether a caption is true of a scene or a picture. Make one with `load`."""

    def __init__(self, config: ClassifierConfig, device: str = DEFAULT_DEVICE) -> None:
        # The classifier needs spaCy and PyTorch Geometric, which the default checker does without.
        from mgn.reasoners.paper.caption_classifier import CaptionClassifier

        self.config, self.world, self.device = config, config.world, device
        self.worlds: tuple[World, ...] = (config.world,)
        self.network = CaptionClassifier(config.world, config.settings).to(find_device(device)).eval()

    @classmethod
    def load(
        cls,
        model: PathLike | None = None,
        device: str = DEFAULT_DEVICE,
        *,
        world: World | PathLike | None = None,
    ) -> "CaptionChecker":
        """Load a checker from a folder, or a shipped one by name.

        The model is either an MGN that reads everyday wording, such as the default "everyday", or the paper's
        classifier, "caption-truth". ``world`` extends an MGN's world, as in `mgn.load`.
        """
        folder = model_folder(model)
        if model_kind(folder) == "mgn" and judges_captions(read_config(folder, "mgn", MGNConfig)):
            return _ProgramChecker(cast(MGN, load(folder, device, world=world)))
        if world is not None:
            raise InputError(f"{folder}: holds no model whose world can be extended")
        return read_model(folder, KIND, ClassifierConfig, lambda config: cls(config, device))

    def save(self, folder: PathLike) -> None:
        """Write the folder that `load` opens."""
        write_model(folder, KIND, self.config, self.network)

    @torch.no_grad()
    def check(
        self,
        source: "SceneLike | ImageSource",
        caption: str,
        image_index: int | str | None = None,
        parser: PathLike | None = None,
    ) -> Verdict:
        """Judge a caption of a scene in any form, a scene file or an image."""
        check_question(caption)
        scene = load_scene(source, image_index, self.worlds, parser or self._parser, self.device)
        verdict = self._judge(caption, scene)
        return replace(verdict, warning=not_clevr(scene) or verdict.warning)

    @cached_property
    def _parser(self) -> SceneParser:
        return open_parser(None, self.device, self.worlds)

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
    """A checker that judges a caption by running its program with an MGN."""

    def __init__(self, reasoner: MGN) -> None:
        self.reasoner, self.world, self.device = reasoner, reasoner.world, reasoner.device
        self.worlds = reasoner.worlds
        self.config, self.network = reasoner.config, reasoner.network  # type: ignore[assignment]

    def save(self, folder: PathLike) -> None:
        self.reasoner.save(folder)

    def _judge(self, caption: str, scene: "Scene") -> Verdict:
        return statements.judge(self.reasoner, caption, scene)
