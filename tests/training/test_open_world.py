"""Training on scene graphs, with word vectors from a tiny encoder that knows nothing."""

import json
import random
from dataclasses import replace
from unittest.mock import patch

import pytest
import torch
from transformers import BertConfig, BertModel, BertTokenizer

import mgn
from mgn.training.mgn import distillation
from mgn.training.mgn.annotation import TagAnnotator
from mgn.training.mgn.reinforce import Reinforce
from parsers.text.lexicon import tagger_lexicon
from programs.sketch import write_out

WORLD = replace(
    mgn.OPEN,
    classes={"color": ("red", "blue", "green"), "animal": ("cat", "dog", "bird")},
    loose_plurals=True,
)
NAMES = ("cat", "dog", "bird", "couch", "table", "rug")
SETTINGS = {
    "model.vector_width": 16,
    "model.tagger_width": 24,
    "model.feature_width": 24,
    "model.node_width": 24,
    **{f"model.generator.{part}_width": 48 for part in ("word", "encoder", "decoder")},
    "model.generator.layers": 1,
    "made_questions": 12,
    "graph_paraphrases": 0,
    "attachments": 300,
    "synonyms": 0.1,
    "tagger.steps": 120,
    "tagger.learning_rate": 0.02,
    "matcher.steps": 150,
    "matcher.learning_rate": 0.01,
    "programs.steps": 180,
    "programs.batch_size": 24,
    "programs.learning_rate": 0.01,
    "grounding.steps": 20,
    "grounding.learning_rate": 0.005,
    "answers.steps": 1,
}


def graph(number):
    rng = random.Random(number)
    objects = [
        mgn.SceneObject({"name": name}, labels=[rng.choice(WORLD.classes["color"])])
        for name in rng.sample(NAMES, 4)
    ]
    return mgn.Scene(
        tuple(objects), image_index=number, edges=[(0, "on", 1), (2, rng.choice(["on", "under"]), 3)]
    )


SCENES, UNSEEN = (mgn.Scenes(map(graph, numbers)) for numbers in (range(120), range(500, 530)))


def has_couch(scene):
    return "yes" if "couch" in scene.columns["name"] else "no"


@pytest.fixture(scope="module")
def untuned(tmp_path_factory):
    folder = tmp_path_factory.mktemp("graphs")
    letters = "abcdefghijklmnopqrstuvwxyz"
    tokens = [
        "[PAD]",
        "[UNK]",
        "[CLS]",
        "[SEP]",
        "[MASK]",
        *letters,
        *(f"##{letter}" for letter in letters),
        *NAMES,
    ]
    BertTokenizer(vocab={token: row for row, token in enumerate(tokens)}).save_pretrained(folder / "encoder")
    torch.manual_seed(0)
    sizes = {"hidden_size": 32, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 32}
    BertModel(BertConfig(vocab_size=len(tokens), **sizes)).save_pretrained(folder / "encoder")

    questions = mgn.make_questions(SCENES, 12, WORLD, seed=1)
    program = mgn.parse_program("exist(filter_name[sofa](scene))", WORLD)
    questions += [
        mgn.Question("Is there any sofa?", program=program)
    ] * 30  # of no scene, so no word is labelled
    settings = SETTINGS | {"model.features": str(folder / "encoder")}
    some_words = sorted(distillation._dictionary())[::20]  # encoding the whole dictionary takes seconds
    with patch.object(distillation, "_dictionary", return_value=some_words):
        mgn.train(questions, SCENES, folder / "model", world=WORLD, settings=settings, progress=False)
    return folder / "model"


@pytest.fixture(scope="module")
def folder(untuned, tmp_path_factory):
    """Tuned on answers alone, to questions that say "sofa" where the graphs say "couch"."""
    folder = tmp_path_factory.mktemp("sofa")
    sofa = [mgn.Question("Is there any sofa?", image_index=n, answer=has_couch(SCENES[n])) for n in SCENES]
    settings = {f"{stage}.steps": 0 for stage in ("tagger", "programs", "answers")}
    settings |= {"rehearsal": 0, "graph_paraphrases": 0, "rounds": 1}
    mgn.train(sofa, SCENES, folder, init=untuned, settings=settings, progress=False)
    return folder


def test_it_answers_and_grounds_on_graphs_that_it_has_not_seen(folder):
    result = mgn.evaluate(mgn.load(folder), mgn.make_questions(UNSEEN, 6, WORLD), UNSEEN)
    assert result.accuracy.value > 0.75 and result.grounding["own words"].value > 0.75


def test_answers_alone_teach_it_a_word_that_no_graph_has(folder):
    predictions = mgn.load(folder).predict(
        [mgn.Example("Is there any sofa?", scene) for scene in UNSEEN.values()]
    )
    assert [p.answer for p in predictions] == list(map(has_couch, UNSEEN.values()))
    assert next(p for p in predictions if p.answer == "yes").execution.matches == {"sofa": "couch"}


def test_it_can_be_tuned_on_programs(folder, tmp_path):
    steps = {f"{stage}.steps": 3 for stage in ("tagger", "programs", "grounding", "answers")}
    steps |= {"rounds": 1, "search": 4, "rehearsal": 50, "graph_paraphrases": 50}
    questions = mgn.make_questions(UNSEEN, 4, WORLD)
    model = mgn.train(questions, UNSEEN, tmp_path, init=folder, settings=steps, progress=False)
    assert model.config.provenance[-1]["validation"]["programs"]["score"] > 0.7


def test_a_preset_without_word_vectors_is_refused(tmp_path):
    with pytest.raises(mgn.InputError, match="use the preset gqa"):
        mgn.train(mgn.make_questions(UNSEEN, 1, WORLD), UNSEEN, tmp_path, world=WORLD, preset="quick")


def test_it_judges_captions(folder):
    checker, scene = mgn.CaptionChecker.load(folder), UNSEEN[500]
    first, second = scene.columns["name"][:2]
    assert checker.check(scene, f"{first} on {second}").truth
    assert not checker.check(scene, f"{second} on {first}").truth
    assert 0 <= checker.check(scene, "cat on zzyzx").probability < 0.5


def test_reinforce_raises_the_reward_on_questions_and_captions(untuned, cli, tmp_path, monkeypatch):
    rewarded, rewards = set(), Reinforce.rewards

    def noted(self, actions, texts):
        rewarded.update((one.text, answer) for one in texts for answer in one.answers)
        return rewards(self, actions, texts)

    monkeypatch.setattr(Reinforce, "rewards", noted)
    model = mgn.load(untuned)
    with torch.no_grad():  # it still points at the right words, but is unsure of its functions
        for weight in model.network.generator.choose_token.parameters():
            weight *= 0.2
    model.save(tmp_path / "unsure")

    pairs = []
    for number, scene in SCENES.items():
        first, second = scene.columns["name"][:2]
        pairs.append({"imageId": number, "true": f"{first} on {second}", "false": f"{second} on {first}"})
    (tmp_path / "captions.json").write_text(json.dumps(pairs))
    mgn.write_scenes(tmp_path / "scenes.json", SCENES)
    asked = [replace(one, program=None) for one in mgn.make_questions(SCENES, 2, WORLD)]
    mgn.write_questions(tmp_path / "questions.json", asked)
    files = [f"--{name}={tmp_path / name}.json" for name in ("questions", "scenes", "captions")]
    steps = [f"--set={stage}.steps=0" for stage in ("tagger", "programs", "grounding")]
    schedule = "steps=24", "validate_every=6", "batch_size=24", "learning_rate=0.005"
    steps += [
        f"--set={setting}" for setting in ("rounds=1", "search=0", "rehearsal=0", "graph_paraphrases=0")
    ]
    steps += [f"--set=answers.{setting}" for setting in schedule]
    result = cli("train", *files, *steps, "--init", tmp_path / "unsure", "--out", tmp_path / "tuned")
    assert result.exit_code == 0, result.output
    log = map(json.loads, (tmp_path / "tuned/metrics.jsonl").read_text().splitlines())
    first, *_, last = (entry["train"]["reward"] for entry in log if entry["step"])
    assert last > first + 0.15
    assert {answer for text, answer in rewarded if "?" not in text} == {"yes", "no"}


def test_the_commands_take_gqas_files(folder, cli, tmp_path):
    cat = {"name": "cat", "attributes": ["red"], "relations": [{"name": "on", "object": "2"}]}
    graphs = {
        "1": {"cat": cat, "2": {"name": "rug"}},
        "2": {},
        "3": {str(n): {"name": "dog"} for n in range(1000)},
    }
    (tmp_path / "graphs.json").write_text(json.dumps({key: {"objects": own} for key, own in graphs.items()}))
    asked = {key: {"imageId": key, "question": "What color is the cat?"} for key in graphs}
    (tmp_path / "questions.json").write_text(json.dumps(asked))
    files = (
        "--questions",
        tmp_path / "questions.json",
        "--scenes",
        tmp_path / "graphs.json",
        "--model",
        folder,
    )
    assert cli("predict", *files, "--out", tmp_path / "answers.jsonl").exit_code == 0
    first, empty, large = map(json.loads, (tmp_path / "answers.jsonl").read_text().splitlines())
    assert (
        first["answer"] == "red"
        and "the scene is empty" in empty["error"]
        and (large["answer"] or large["error"])
    )

    one = (
        tmp_path / "graphs.json",
        "What color is the cat that is on the rug?",
        "--image-index",
        1,
        "--model",
        folder,
    )
    assert cli("explain", *one, "--out", tmp_path / "page.html").stdout.startswith("answer   red")
    assert "#1 rug" in next(
        line for line in cli("ground", *one).stdout.splitlines() if line.startswith("rug")
    )


def test_alignment_points_at_the_words_that_say_each_argument(folder):
    scene = replace(graph(0), edges=[(0, "on", 1), (2, "sitting on", 3)])
    annotate = TagAnnotator([WORLD], tagger_lexicon(), mgn.load(folder).network.vectors, [scene])
    text = "On the left, is the thing that the red cats aren't sitting on blue or green?"
    program = "choose[green|blue](the(objects[on](the(filter[red](filter_name[cat](scene))))))"
    aligned = annotate(mgn.Question(text, program=mgn.parse_program(program, WORLD)), None)
    assert str(aligned.program) == program.replace("[on]", "[sitting on]").replace("cat", "cats")
    assert write_out(aligned.sketch, aligned.phrases, WORLD)[0] == [
        *(
            "choose[blue|green]",
            "the",
            "filter_name[thing]",
            "objects[sitting on]",
            "the",
            "filter[red]",
            "filter_name[cats]",
            "scene",
        )
    ]


def test_the_ablation_grounds_the_same_programs_in_five_ways(folder, cli, tmp_path):
    scenes = mgn.Scenes(map(graph, range(40)))
    mgn.write_scenes(tmp_path / "scenes.json", scenes)
    mgn.write_questions(tmp_path / "train.json", mgn.make_questions(scenes, 4, WORLD))
    with_couch = [number for number, scene in scenes.items() if "couch" in scene.columns["name"]]
    asked = [
        mgn.Question(f"Is there any {word}?", image_index=n, answer="yes")
        for n in with_couch
        for word in ("sofa", "animal")
    ]
    mgn.write_questions(tmp_path / "test.json", asked)
    files = [
        f"--{option}={tmp_path / name}.json"
        for option, name in (
            ("questions", "test"),
            ("scenes", "scenes"),
            ("train-questions", "train"),
            ("train-scenes", "scenes"),
        )
    ]
    brief = "--set=matcher.steps=2", "--set=grounding.steps=1"
    rows = json.loads(
        cli("gqa", "ablate", "--model", folder, *files, *brief, "--out", tmp_path / "runs", "--json").stdout
    )
    equality, lists, *trained, whole = (row["test.json"]["accuracy"] for row in rows.values())
    assert (equality, lists, len(trained), whole) == (0, 0.5, 2, 1)
