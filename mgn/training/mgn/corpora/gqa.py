"""Corpora of questions about real scene graphs, both given and generated from the graphs."""

import random
from collections.abc import Sequence
from dataclasses import dataclass, replace

from mgn.datasets.records import Question
from mgn.synthesis.dataset import make_questions
from mgn.training.mgn.annotation import Annotator, TagAnnotator
from mgn.training.mgn.corpora import Corpus, Split
from mgn.training.mgn.corpora.attachments import AttachmentCorpus
from mgn.training.mgn.corpora.graph_words import GraphVocabulary
from mgn.training.mgn.corpora.paraphrases import GraphParaphrases
from mgn.training.mgn.corpora.questions import QuestionCorpus, find_scene
from mgn.training.mgn.examples import TrainingExample
from mgn.training.mgn.presets import MGNRecipe

_MADE_TEXTS = 12  # one generated question in this many also trains the generator, which has real ones
_REPEATS = 4  # copies of each real question that has its graph, since there are few


@dataclass(frozen=True)
class GraphCorpus:
    """Real and generated questions about scene graphs.

    A question without a graph trains only the tagger and the generator. For h_st, it is given a graph that
    contains things which it names.

    Args:
        made: how many questions to generate for each graph. They teach the matcher the graphs' words.
    """

    questions: QuestionCorpus
    vocabulary: GraphVocabulary
    made: int

    def __call__(self, annotate: Annotator, rng: random.Random) -> Split:
        asked, validation = self.questions(annotate, rng)
        training = []
        for example in asked:
            if example.scene is not None:
                training += [example] * _REPEATS
            elif example.sketch:
                stand_in = self.vocabulary.scene_for(example.phrases, rng)
                training.append(TrainingExample(example.phrases, stand_in, sketch=example.sketch))

        made = make_questions(self.vocabulary.scenes, self.made, self.vocabulary.world, rng.getrandbits(32))
        for number, question in enumerate(made):
            scene = find_scene(question, self.questions.scenes)
            if number % _MADE_TEXTS:
                training.append(TrainingExample((), scene, question.answer, program=question.program))
            else:
                training.append(replace(annotate(question, scene), text=""))
        return Split(training, validation)


def graph_vocabulary(questions: QuestionCorpus, annotate: TagAnnotator) -> GraphVocabulary:
    """Return the vocabulary of the graphs that no validation question is about."""
    scenes = questions.scenes
    held_scenes = questions.validation_scenes or scenes
    held = {id(find_scene(question, held_scenes)) for question in questions.validation}
    unseen = [scene for scene in scenes.values() if id(scene) not in held] or list(scenes.values())
    return GraphVocabulary(unseen, annotate.world, annotate.vectors.rows)


def graph_corpora(
    questions: QuestionCorpus, captions: Sequence[Question], recipe: MGNRecipe, annotate: TagAnnotator
) -> tuple[list[Corpus], GraphVocabulary]:
    """Return all corpora that are based on real graphs, and the graphs' vocabulary."""
    scenes, vocabulary = questions.scenes, graph_vocabulary(questions, annotate)
    unseen = set(map(id, vocabulary.scenes))
    corpora: list[Corpus] = [
        GraphCorpus(questions, vocabulary, recipe.made_questions),
        QuestionCorpus([one for one in captions if id(find_scene(one, scenes)) in unseen], scenes),
        GraphParaphrases(recipe.graph_paraphrases, vocabulary),
        AttachmentCorpus(recipe.attachments, vocabulary),
    ]
    return corpora, vocabulary
