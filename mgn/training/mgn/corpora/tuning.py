"""A user's questions, as a corpus for fine-tuning a model with a tagger.

A program can only point at words that the tagger has found, and answers do not say which those should be. So
the tagger is self-trained: it learns from its own tags, plus those that it seems to have missed.
"""

import random
import warnings
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from mgn.perception.example import Example
from mgn.reasoners.mgn.reasoner import MGN
from mgn.training.mgn.alignment import FRAME, PREPOSITIONS
from mgn.training.mgn.annotation import Annotator, TagAnnotator
from mgn.training.mgn.corpora import Corpus, Split
from mgn.training.mgn.corpora.graph_words import GraphVocabulary
from mgn.training.mgn.corpora.paraphrases import GraphParaphrases
from mgn.training.mgn.corpora.questions import QuestionCorpus
from mgn.training.mgn.corpora.rehearsal import rehearsal_corpora
from mgn.training.mgn.examples import TrainingExample
from mgn.training.mgn.presets import MGNRecipe
from parsers.text.lexicon import GRAMMAR
from parsers.text.stretches import Kind, Stretch, is_plural, phrases_of, stretches_of, tags_of
from parsers.text.words import Word
from programs.phrase import Phrases

_MOST_REPEATS = 40
_ARTICLES = ("the", "a")
_MISREAD = 0.25  # an untagged word counts as missed if this share of its questions is answered wrongly


def tuning_corpora(
    questions: QuestionCorpus, recipe: MGNRecipe, annotate: TagAnnotator, start: MGN, on_graphs: bool
) -> list[Corpus]:
    """Return the user's questions, generated ones with the words of the user's graphs, and rehearsal."""
    corpora: list[Corpus] = [TuningCorpus(questions, start, recipe.rehearsal // 3)]
    if on_graphs:
        vocabulary = GraphVocabulary(list(questions.scenes.values()), annotate.world, annotate.vectors.rows)
        corpora.append(GraphParaphrases(recipe.graph_paraphrases, vocabulary))
    return corpora + rehearsal_corpora(start.config, recipe.rehearsal, annotate)


@dataclass(frozen=True)
class TuningCorpus:
    """The user's questions, with corrected tags where the tagger seems to have missed a word.

    Args:
        start: the model before fine-tuning.
        least: a small set is repeated to about this many examples, so that rehearsal does not swamp it.
    """

    questions: QuestionCorpus
    start: MGN
    least: int

    def __call__(self, annotate: Annotator, rng: random.Random) -> Split:
        examples, validation = self.questions(annotate, rng)
        taught = [example for example in examples if example.phrases]
        if unaligned := [example.text for example in taught if not example.sketch]:
            message = (
                f"the program of {unaligned[0]!r} does not follow its words, so such programs are skipped"
            )
            warnings.warn(message, stacklevel=2)
        answered = self._tagged([one for one in examples if not one.phrases and one.scene], taught)
        retagged = [example for example in answered if example.phrases]
        others = [example for example in answered if not example.phrases]
        return Split([*self._repeated(taught), *self._repeated(retagged), *others], validation)

    def _repeated(self, examples: list[TrainingExample]) -> list[TrainingExample]:
        return examples * min(max(self.least // max(len(examples), 1), 1), _MOST_REPEATS)

    def _tagged(
        self, examples: Sequence[TrainingExample], taught: Sequence[TrainingExample]
    ) -> list[TrainingExample]:
        """Give corrected phrases to the examples in which the tagger missed a word, and to no others."""
        start = self.start
        scenes = [start.prepare(one.scene, one.text) for one in examples if one.scene]
        parsed = [text.phrases for text in start.parse([one.text for one in examples], scenes)]
        predictions = start.predict([Example(one.text, one.scene) for one in examples])
        words = {phrase: kind for scene in scenes for phrase, kind in scene.phrases.items()}
        for spelt, tags in (tags_of(example.phrases) for example in taught):
            words |= {" ".join(spelt[one.start : one.end]): one.kind for one in stretches_of(tags)}
        suspects = [self._suspects(phrases, words) for phrases in parsed]
        asked, wrong = Counter[str](), Counter[str]()
        for example, own, prediction in zip(examples, suspects, predictions, strict=True):
            asked.update(own.keys())
            wrong.update(own.keys() if prediction.answer != example.answer else ())
        missed = {phrase for phrase in asked if wrong[phrase] >= _MISREAD * asked[phrase]}
        tagged = []
        for example, phrases, own in zip(examples, parsed, suspects, strict=True):
            added = [stretch for phrase in own if phrase in missed for stretch in own[phrase]]
            tagged.append(replace(example, phrases=self._with(phrases, added)) if added else example)
        return tagged

    def _suspects(self, phrases: Phrases, known: Mapping[str, Kind]) -> dict[str, list[Stretch]]:
        """Find the spans that the tagger may have missed, grouped by their words.

        These are ``known`` words, untagged nouns, and verbs with a preposition that were tagged as labels.
        """
        config, (words, tags) = self.start.config, tags_of(phrases)
        found = []
        for place, word in enumerate(words):
            if tags[place] or word in FRAME or word in GRAMMAR or not word.isalpha():
                continue
            is_noun = word not in config.vocabulary or word in config.label_counts
            stands_as_noun = words[place - 1] in _ARTICLES or is_plural(word, config.world)
            if word in known:
                found.append(Stretch(place, place + 1, known[word]))
            elif is_noun and stands_as_noun and word not in config.world.classes:
                found.append(Stretch(place, place + 1, "name"))
        for start, end, kind, _ in stretches_of(tags):
            is_verb = kind == "label" and words[start].endswith(("ed", "ing")) and words[start] not in known
            if is_verb and end + 1 < len(words) and words[end] in PREPOSITIONS and not tags[end]:
                found.append(Stretch(start, end + 1, "relation"))
        suspects = defaultdict(list)
        for stretch in found:
            suspects[" ".join(words[stretch.start : stretch.end])].append(stretch)
        return suspects

    def _with(self, phrases: Phrases, added: Sequence[Stretch]) -> Phrases:
        """Add spans to the phrases. Each replaces any span that starts at the same word."""
        words, tags = tags_of(phrases)
        stretches = [*stretches_of(tags), *added]
        return phrases_of([Word(word, (0, 0)) for word in words], stretches, self.start.config.world)
