"""CLEVR's own questions, as a corpus for the general model."""

import random
from dataclasses import dataclass, replace

from mgn.training.mgn.annotation import Annotator
from mgn.training.mgn.corpora import Split
from mgn.training.mgn.corpora.graph_words import GraphVocabulary
from mgn.training.mgn.corpora.questions import QuestionCorpus
from mgn.training.mgn.corpora.refilling import perhaps_refilled
from mgn.training.mgn.examples import TrainingExample
from mgn.training.mgn.recombination import Recombiner
from programs.clevr import CLEVR

_FOR_MATCHER, _FOR_ANSWERS = 3, 24  # one question in this many; CLEVR's few words are soon learned
_VALIDATION = 300
_REFILLED = 0.15

BACKDROPS = ("table", "tabletop", "floor", "ground", "surface", "plane")  # what CLEVR's objects stand on
# Extra synonyms for CLEVR's values and relations, which a zero-shot model is not allowed to know.
_ALIASES = {
    "thing": ("solid", "entity", "one"),
    "large": ("enormous", "massive", "gigantic"),
    "small": ("mini", "miniature", "teeny", "lil"),
    "gray": ("grayish", "greyish", "silvery"),
    "red": ("reddish", "crimson", "scarlet", "maroon"),
    "blue": ("bluish",),
    "green": ("greenish",),
    "yellow": ("yellowish",),
    "purple": ("purplish",),
    "metal": ("shining", "gleaming", "mirrored", "lustrous"),
    "rubber": ("matt", "matted", "nonmetallic", "nonmetal", "nonreflective", "unreflective", "non glossy"),
    "cube": ("cubed", "cuboid"),
    "sphere": ("circular",),
    "cylinder": ("barrel", "tubular"),
    "scene": BACKDROPS,
    "near": ("near", "near to", "next to", "beside", "close to", "adjacent to", "alongside"),
    "touching": ("touching", "touch", "touches"),
}
# These rank objects, where CLEVR's world reads "largest" as "large".
_RANKING = ("largest", "biggest", "smallest", "tiniest", "the larger", "the bigger", "the smaller")

EVERYDAY_CLEVR = replace(
    CLEVR,
    aliases={alias: word for word, own in _ALIASES.items() for alias in own}
    | {alias: word for alias, word in CLEVR.aliases.items() if alias not in _RANKING},
)


@dataclass(frozen=True)
class ClevrCorpus:
    """CLEVR's questions, together with recombinations of them.

    Args:
        recombined: how many questions to generate from the parts of the others.
        vocabulary: the real graphs' words, with which some questions are refilled.
    """

    questions: QuestionCorpus
    recombined: int
    vocabulary: GraphVocabulary | None

    def __call__(self, annotate: Annotator, rng: random.Random) -> Split:
        asked, validation = self.questions(annotate, rng)
        asked = [example for example in asked if example.sketch]
        training = [
            replace(
                example,
                program=None if number % _FOR_MATCHER else example.program,
                answer=None if number % _FOR_ANSWERS else example.answer,
            )
            for number, example in enumerate(asked)
        ]
        recombiner = Recombiner(asked)
        for host in rng.choices(asked, k=self.recombined):
            varied = recombiner.vary(host, rng)
            example = TrainingExample(varied.phrases, host.scene, sketch=varied.sketch)
            training.append(perhaps_refilled(example, self.vocabulary, _REFILLED, rng))
        return Split(training, validation[:_VALIDATION])
