# The public names. Type checkers read this file, and `__init__.py` loads each name from where it says.
from executor.debug.comparison import compare
from executor.engine.batch import SceneTable, pack
from executor.interpreter import Execution, execute
from executor.scene import Label as Label
from executor.scene import Scene, SceneObject
from executor.scene import SceneEdge as SceneEdge
from mgn.captions.checker import CaptionChecker
from mgn.datasets.clevr.conversion import convert_questions, convert_scenes, write_questions
from mgn.datasets.clevr.release import find_split
from mgn.datasets.clevr.scenes import read_scenes, write_scenes
from mgn.datasets.parsed_questions import read_parsed_questions, write_parsed_questions
from mgn.datasets.questions import iter_questions, read_questions
from mgn.datasets.records import Question
from mgn.datasets.region_store import RegionStore, write_regions
from mgn.datasets.region_tsv import iter_region_files
from mgn.datasets.regions import Regions
from mgn.datasets.scenes import Scenes
from mgn.datasets.worlds import read_world
from mgn.evaluation.answering import predict
from mgn.evaluation.checking import check_data
from mgn.evaluation.mistakes import write_mistakes
from mgn.evaluation.parsing import score_scenes
from mgn.evaluation.predicted_file import predict_file
from mgn.evaluation.predictions import read_predictions
from mgn.evaluation.scoring import Evaluation, evaluate, evaluate_parser
from mgn.evaluation.stored_programs import execute_file, execute_questions
from mgn.evaluation.submissions import write_submission
from mgn.experiments.ablations import ablate
from mgn.experiments.bench import bench
from mgn.experiments.caption_truth import evaluate_checker, run_caption_truth
from mgn.experiments.closure import ClosureTests, read_closure_tests, run_closure
from mgn.experiments.cogent.run import run_cogent
from mgn.experiments.demo import demo
from mgn.grounding import ground
from mgn.io.graphs import read_graph, write_graph
from mgn.matching.encoders import GCN, GIN, Encoder, NodeVectors
from mgn.matching.graphs import Match, match
from mgn.matching.matcher import Matcher
from mgn.matching.pairs import graph_pairs
from mgn.matching.transport import ConvergenceWarning, sinkhorn
from mgn.nn.disentanglement import Disentanglement
from mgn.nn.equivariance import Equivariance, gradient_weights
from mgn.nn.tokens import Tokens
from mgn.perception.detectors import detect_regions
from mgn.perception.example import Example
from mgn.perception.parsed_folder import parse_images
from mgn.perception.scene_parser import Eyes, NotClevrWarning, SceneParser
from mgn.perception.sources import load_scene
from mgn.reasoners.asking import ask
from mgn.reasoners.deal.reasoner import DEAL
from mgn.reasoners.interface import Prediction, Reasoner
from mgn.reasoners.loading import load
from mgn.reasoners.mgn.reasoner import MGN
from mgn.reports.closure import draw_closure
from mgn.reports.debugging import review
from mgn.reports.explain import explain
from mgn.synthesis.dataset import make_closure_tests, make_data, make_questions, make_scenes
from mgn.synthesis.render.picture import render
from mgn.synthesis.scenes import make_scene
from mgn.training.captions.recipe import train_checker
from mgn.training.deal.recipe import train_deal
from mgn.training.engine.loop import Objective as Objective
from mgn.training.engine.loop import fit as fit
from mgn.training.engine.loop import open_run as open_run
from mgn.training.engine.schedule import Schedule as Schedule
from mgn.training.image.recipe import train_parser
from mgn.training.matching import fit_matcher
from mgn.training.mgn.preparation import parse_questions
from mgn.training.mgn.recipe import train
from parsers.graphs.clevr_parser import from_clevr_parser, to_clevr_parser
from parsers.graphs.exchange import from_networkx, to_networkx
from parsers.graphs.graph import Graph
from parsers.graphs.pyg import from_pyg, to_pyg
from parsers.graphs.scene_graph import scene_graph
from parsers.text.parser import TextParser
from programs.clevr import CLEVR
from programs.errors import InputError, ProgramError
from programs.notation import parse_program
from programs.program import Program
from programs.super_clevr import SUPER_CLEVR as SUPER_CLEVR
from programs.user_functions import function as function
from programs.world import OPEN as OPEN
from programs.world import Relation, World

__version__: str
__all__ = [
    "CLEVR",
    "DEAL",
    "GCN",
    "GIN",
    "MGN",
    "OPEN",
    "SUPER_CLEVR",
    "CaptionChecker",
    "ClosureTests",
    "ConvergenceWarning",
    "Disentanglement",
    "Encoder",
    "Equivariance",
    "Evaluation",
    "Example",
    "Execution",
    "Eyes",
    "Graph",
    "InputError",
    "Label",
    "Match",
    "Matcher",
    "NodeVectors",
    "NotClevrWarning",
    "Objective",
    "Prediction",
    "Program",
    "ProgramError",
    "Question",
    "Reasoner",
    "RegionStore",
    "Regions",
    "Relation",
    "Scene",
    "SceneEdge",
    "SceneObject",
    "SceneParser",
    "SceneTable",
    "Scenes",
    "Schedule",
    "TextParser",
    "Tokens",
    "World",
    "ablate",
    "ask",
    "bench",
    "check_data",
    "compare",
    "convert_questions",
    "convert_scenes",
    "demo",
    "detect_regions",
    "draw_closure",
    "evaluate",
    "evaluate_checker",
    "evaluate_parser",
    "execute",
    "execute_file",
    "execute_questions",
    "explain",
    "find_split",
    "fit",
    "fit_matcher",
    "from_clevr_parser",
    "from_networkx",
    "from_pyg",
    "function",
    "gradient_weights",
    "graph_pairs",
    "ground",
    "iter_questions",
    "iter_region_files",
    "load",
    "load_scene",
    "make_closure_tests",
    "make_data",
    "make_questions",
    "make_scene",
    "make_scenes",
    "match",
    "open_run",
    "pack",
    "parse_images",
    "parse_program",
    "parse_questions",
    "predict",
    "predict_file",
    "read_closure_tests",
    "read_graph",
    "read_parsed_questions",
    "read_predictions",
    "read_questions",
    "read_scenes",
    "read_world",
    "render",
    "review",
    "run_caption_truth",
    "run_closure",
    "run_cogent",
    "scene_graph",
    "score_scenes",
    "sinkhorn",
    "to_clevr_parser",
    "to_networkx",
    "to_pyg",
    "train",
    "train_checker",
    "train_deal",
    "train_parser",
    "write_graph",
    "write_mistakes",
    "write_parsed_questions",
    "write_questions",
    "write_regions",
    "write_scenes",
    "write_submission",
]
