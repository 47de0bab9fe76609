"""The grammars that teach people's wording."""

import random

import pytest

import mgn
from mgn.training.mgn.annotation import TagAnnotator
from mgn.training.mgn.corpora.clevr_words import ClevrSlots
from mgn.training.mgn.corpora.grammar import CLEVR_FILES, GRAPH_FILES, ParaphraseGrammar
from mgn.training.mgn.corpora.graph_words import GraphSlots, GraphVocabulary, SceneWalk
from mgn.training.mgn.corpora.paraphrases import GraphParaphrases
from parsers.text.lexicon import tagger_lexicon
from parsers.text.vectors import WordVectors
from programs.shorthand import expand
from programs.sketch import program_of
from programs.translation import Translator, generalised

GQA = mgn.read_world("gqa")
NAMES = ("man", "girl", "dog", "cup", "shelf", "tennis ball", "t-shirt", "horse", "knife", "bus")
LABELS = ("red", "light blue", "wood", "metal", "large", "small", "round", "square", "striped", "sitting")
RELATIONS = ("on", "next to", "under", "holding", "riding", "looking at")
DICTIONARY = ("hold", "ride", "look", "lantern", "velvet")


def graph(rng):
    objects = [mgn.SceneObject({"name": name}, labels=rng.sample(LABELS, 2)) for name in rng.sample(NAMES, 6)]
    edges = [(first, rng.choice(RELATIONS), second) for first, second in ((0, 1), (1, 2), (3, 1), (4, 5))]
    return mgn.Scene(tuple(objects), edges=edges)


SCENES = [graph(random.Random(seed)) for seed in range(10)]
VOCABULARY = GraphVocabulary(SCENES, GQA, DICTIONARY)


def sentences_of_every_rule(grammar, slots):
    """Many rules give only a part of a program, so each is drawn within a whole sentence."""
    chains, waiting = {"text": []}, ["text"]
    while waiting:
        heading = waiting.pop(0)
        for rule in grammar.rules[heading]:
            chain = [*chains[heading], (heading, rule)]
            yield rule, drawn_through(grammar, slots, chain)
            for name in grammar.rules:
                if name not in chains and f"{{{name}}}" in rule.wording:
                    chains[name] = chain
                    waiting.append(name)
    assert chains.keys() == grammar.rules.keys()


def drawn_through(grammar, slots, chain):
    """A sentence that applies each (heading, rule) of the chain."""
    rest = list(chain)

    def draw(heading, slots):
        if rest and rest[0][0] == heading:
            return grammar.apply(rest.pop(0)[1], slots)
        return ParaphraseGrammar.draw(grammar, heading, slots)

    grammar.draw = draw
    while rest:  # an alternative may pass a slot over
        rest[:] = chain
        sentence = grammar.draw("text", slots)
    return sentence


@pytest.mark.parametrize("kind", ["clevr", "graphs"])
def test_every_rule_gives_a_well_typed_program(kind):
    rng = random.Random(0)
    files, world, slots = {
        "clevr": (CLEVR_FILES, mgn.CLEVR, lambda: ClevrSlots(rng)),
        "graphs": (GRAPH_FILES, GQA, lambda: GraphSlots(SceneWalk(VOCABULARY, rng))),
    }[kind]
    for rule, (wording, program) in sentences_of_every_rule(ParaphraseGrammar(files, rng), slots):
        assert not set("{}()|$") & set(wording), rule
        assert generalised(expand(program, world).program, world, GQA).steps[-1].output != "set", rule


def meaning(program):
    """The same for programs that differ only in the order of filters, options or symmetric inputs."""
    parts = []
    for step, sources in zip(program.steps, program.inputs, strict=True):
        inputs = [parts[source] for source in sources]
        if step.operation == "filter":
            filters, rest = inputs[0]
            parts.append((sorted({*filters, step.token}), rest))
        else:
            words = sorted(step.value.split("|"))
            parts.append(([], str((step.name, words, sorted(inputs) if step.symmetric else inputs))))
    return parts[-1]


def test_the_sketch_of_a_graph_sentence_writes_its_program():
    annotate, programs = TagAnnotator([GQA], tagger_lexicon(), WordVectors(DICTIONARY, 4), SCENES), {}
    example_of, translate = annotate.example, Translator(GQA)

    def noted(words, stretches, program):
        example = example_of(words, stretches, program)
        programs[example.phrases, example.sketch] = program
        return example

    annotate.example = noted
    examples = GraphParaphrases(1500, VOCABULARY)(annotate, random.Random(0)).training
    assert len(examples) > 1470
    for example in examples:
        written, _ = program_of(example.sketch, example.phrases, GQA)
        wanted = programs[example.phrases, example.sketch]
        text = " ".join(word for phrase in example.phrases for word in phrase.words)
        assert meaning(translate(written).program) == meaning(translate(wanted).program), text


def test_the_shorthand_puts_in_what_the_types_need():
    assert str(
        expand("color(nearest(red(cube), the(intersect(blue, left(sphere)))))", mgn.CLEVR).program
    ) == (
        "query_color(nearest(filter_color[red](filter_shape[cube](scene)), "
        "just(unique(filter_color[blue](relate[left](unique(filter_shape[sphere](scene))))))))"
    )
    with pytest.raises(mgn.ProgramError, match="count gives the type integer, but set is needed"):
        expand("exist(count)", mgn.CLEVR)
