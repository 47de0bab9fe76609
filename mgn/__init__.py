"""Compositional visual question answering with multimodal graph networks.

The public names load on first use, so that ``import mgn`` brings in neither torch nor spaCy.
"""

import importlib
from typing import Any

__version__ = "0.1.0"

_EXPORTS = {
    "executor.batch": ("SceneTable", "pack"),
    "executor.comparison": ("compare",),
    "executor.interpreter": ("execute",),
    "executor.scene": ("Scene", "SceneObject"),
    "mgn.concepts.disentanglement": ("Disentanglement",),
    "mgn.concepts.equivariance": ("Equivariance", "gradient_weights"),
    "mgn.concepts.tokens": ("Tokens",),
    "mgn.evaluation.answering": ("predict",),
    "mgn.evaluation.parsing": ("score_parser",),
    "mgn.evaluation.scoring": ("evaluate",),
    "mgn.evaluation.stored_programs": ("execute_file", "execute_questions"),
    "mgn.experiments.ablations": ("ablate",),
    "mgn.experiments.bench": ("bench",),
    "mgn.experiments.caption_truth": ("run_caption_truth",),
    "mgn.experiments.closure": ("Tests", "read_tests", "run_closure"),
    "mgn.experiments.cogent.run": ("run_cogent",),
    "mgn.formats.conversion": ("write_questions",),
    "mgn.formats.graphs": ("read_graph", "write_graph"),
    "mgn.formats.questions": ("iter_questions", "read_questions"),
    "mgn.formats.records": ("Question",),
    "mgn.formats.region_store": ("RegionStore", "write_regions"),
    "mgn.formats.region_tsv": ("iter_region_files",),
    "mgn.formats.regions": ("Regions",),
    "mgn.formats.release": ("find_split",),
    "mgn.formats.scenes": ("Scenes", "read_scenes", "write_scenes"),
    "mgn.formats.worlds": ("read_world",),
    "mgn.matching.encoders": ("GCN", "GIN", "NodeVectors"),
    "mgn.matching.graphs": ("match",),
    "mgn.matching.matcher": ("Matcher",),
    "mgn.matching.pairs": ("graph_pairs",),
    "mgn.matching.transport": ("sinkhorn",),
    "mgn.reasoners.asking": ("ask",),
    "mgn.reasoners.captions.checker": ("CaptionChecker",),
    "mgn.reasoners.detectors": ("detect_regions",),
    "mgn.reasoners.interface": ("Example", "Prediction", "Reasoner"),
    "mgn.reasoners.loading": ("load",),
    "mgn.reasoners.parsed_folder": ("parse_images",),
    "mgn.reasoners.seeing": ("Eyes", "NotClevrWarning"),
    "mgn.reasoners.sources": ("load_scene",),
    "mgn.reports.debugging": ("review",),
    "mgn.reports.explain": ("explain",),
    "mgn.synthesis.dataset": ("make_closure_tests", "make_data", "make_questions", "make_scenes"),
    "mgn.synthesis.render.picture": ("render",),
    "mgn.synthesis.scenes": ("make_scene",),
    "mgn.training.deal.recipe": ("train_deal",),
    "mgn.training.image.recipe": ("train_parser",),
    "mgn.training.matching": ("fit_matcher",),
    "mgn.training.mgn.recipe": ("train",),
    "parsers.clevr_parser": ("from_clevr_parser", "to_clevr_parser"),
    "parsers.exchange": ("from_networkx", "from_pyg", "to_networkx", "to_pyg"),
    "parsers.graph": ("Graph",),
    "parsers.scene_graph": ("scene_graph",),
    "parsers.text": ("TextParser",),
    "programs.errors": ("InputError", "ProgramError"),
    "programs.notation": ("parse_program",),
    "programs.program": ("Program",),
    "programs.world": ("CLEVR", "Relation", "World"),
}
_HOMES = {name: module for module, names in _EXPORTS.items() for name in names}

__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'mgn' has no attribute {name!r}")
    return getattr(importlib.import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return sorted(__all__)
