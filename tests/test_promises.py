"""What each release stored still opens. `format-*/` is never rewritten."""

import json
import shutil
from dataclasses import replace
from functools import partial
from pathlib import Path

import pytest

import mgn
from mgn.datasets import worlds
from mgn.io.model_folder import FORMAT_VERSION, SHIPPED
from mgn.migrations.runs import SET_ASIDE
from mgn.training.captions import presets as caption_presets
from mgn.training.deal import presets as deal_presets
from mgn.training.deal import recipe as deal_recipe
from mgn.training.engine import checkpoints
from mgn.training.engine.provenance import Digests, describe_with
from mgn.training.mgn import presets as mgn_presets
from mgn.training.mgn import stages
from mgn.training.mgn import train as mgn_training
from parsers.text import lexicon
from programs import operations
from tests.released import FOLDERS, FORMAT_2, SCENES, format_2_outputs, shipped_outputs, tiny_outputs

RUNS = json.loads((FOLDERS / "runs/runs.json").read_text("utf-8"))
MGNS = ("mgn", "mgn-deal-encoder", "scene-graphs", "everyday")


def lasting(outputs):
    """Without an MGN's confidences, which format 3 computes in one way for all."""
    return {
        kind: [values[0], *values[2:]] if kind in MGNS else values
        for kind, values in outputs.items()
        if kind != "clevr confidences"
    }


def stored(name, folder=FOLDERS):
    outputs = lasting(json.loads((folder / name).read_text("utf-8")))
    return {kind: pytest.approx(values, abs=1e-3) for kind, values in outputs.items()}


def test_folders_of_format_1_give_what_they_gave():
    assert lasting(tiny_outputs()) == stored("outputs.json")


def test_folders_of_format_2_give_what_they_gave():
    assert lasting(format_2_outputs()) == stored("outputs.json", FORMAT_2)


def test_the_released_models_give_what_they_gave():
    assert lasting(shipped_outputs()) == stored("shipped/outputs.json")


@pytest.mark.parametrize("kind", ["mgn", "mgn-deal-encoder", "deal"])
def test_a_folder_of_format_1_is_saved_whole_in_the_current_one(kind, tmp_path):
    old = mgn.load(FOLDERS / kind)
    old.save(tmp_path)
    assert json.loads((tmp_path / "config.json").read_text("utf-8"))["format_version"] == FORMAT_VERSION
    new, scene = mgn.load(tmp_path), mgn.make_scenes(1)[0]
    assert new.config == old.config and new.ask(scene, "How many cubes?") == old.ask(scene, "How many cubes?")


SHAPES, ROOM = mgn.load_scene(SCENES, 29), FORMAT_2 / "living_room.json"
ASKED = {
    "everyday": [(SHAPES, "How many cubes are there?"), (SHAPES, "Aren't there 3 big balls, or a dog?")],
    "scene-graphs": [(ROOM, "What color is the cat?"), (ROOM, "Isn't the cat on the sofa?")],
}


@pytest.mark.parametrize("kind", ASKED)
def test_a_folder_of_format_2_is_saved_whole_in_the_current_one(kind, tmp_path):
    old = mgn.load(FORMAT_2 / kind)
    old.save(tmp_path)
    assert json.loads((tmp_path / "config.json").read_text("utf-8"))["format_version"] == FORMAT_VERSION
    new = mgn.load(tmp_path)
    assert new.config == old.config
    assert [new.ask(*asked) for asked in ASKED[kind]] == [old.ask(*asked) for asked in ASKED[kind]]


@pytest.mark.parametrize("kind", ASKED)
def test_a_folder_of_format_2_can_be_tuned(kind, tmp_path):
    old = mgn.load(FORMAT_2 / kind)
    scene = mgn.load_scene(ROOM, world=old.world) if kind == "scene-graphs" else SHAPES
    scenes = mgn.Scenes(replace(scene, image_index=index, image_filename=None) for index in range(10))
    every = ("tagger", "matcher", "grounding", "programs", "answers")
    settings = {f"{stage}.{name}": 2 for stage in every for name in ("steps", "batch_size")}
    questions = mgn.make_questions(scenes, 2, old.world)
    mgn.train(questions, scenes, tmp_path, init=FORMAT_2 / kind, settings=settings, progress=False)
    tuned = mgn.load(tmp_path)
    assert tuned.config.provenance[-1]["validation"].keys() >= {"programs", "answers"}
    assert tuned.ask(*ASKED[kind][0]).program == old.ask(*ASKED[kind][0]).program


@pytest.mark.parametrize("folder", [FOLDERS / "shipped/clevr", *(FORMAT_2 / kind for kind in ASKED)])
def test_later_word_lists_change_no_folders_answers(folder, tmp_path, monkeypatch):
    asked = ASKED.get(folder.name, [(SHAPES, "Please count the visible cubes in this picture.")])
    mgn.load(folder).save(tmp_path)
    before = [mgn.load(folder).ask(*one) for one in asked]
    lists = lexicon.rule_lexicon(), lexicon.tagger_lexicon()
    for table in (lexicon.EQUIVALENTS, lexicon.SPELLINGS):
        for word in [*table, "many", "color"]:
            monkeypatch.setitem(table, word, "zork")
    for name in ("FILLERS", "PRO_NOUNS", "LOOKALIKES", "INEXPRESSIBLE", "GRAMMAR"):
        monkeypatch.setattr(lexicon, name, frozenset({"cubes", "cat"}))
    assert lexicon.rule_lexicon() != lists[0] and lexicon.tagger_lexicon() != lists[1]
    for model in map(mgn.load, (folder, tmp_path)):
        assert [model.ask(*one) for one in asked] == before


def based_on(base, folder, **fields):
    (folder / "config.json").write_text(json.dumps({"base": base, **fields}), "utf-8")
    return folder


def test_a_folder_with_a_base_has_its_weights_and_changes_only_what_it_names(tmp_path):
    base = mgn.load("clevr")
    world = json.loads((SHIPPED / "clevr/config.json").read_text("utf-8"))["world"]
    world["aliases"]["zork"] = "cube"
    model = mgn.load(based_on("clevr", tmp_path, world=world))
    assert replace(model.config, world=base.world) == base.config
    assert model.ask(SHAPES, "How many zorks are there?").answer == str(SHAPES.columns["shape"].count("cube"))

    model.save(tmp_path / "whole")
    assert "base" not in json.loads((tmp_path / "whole/config.json").read_text("utf-8"))
    assert mgn.load(tmp_path / "whole").config == model.config


@pytest.mark.parametrize("base", ["nothing", "", "../models/clevr", str(FOLDERS / "mgn"), None, 3, ["clevr"]])
def test_a_base_that_is_no_shipped_model_is_refused(base, tmp_path):
    with pytest.raises(mgn.InputError, match=r"config\.json: its base is not a shipped model"):
        mgn.load(based_on(base, tmp_path))


@pytest.fixture
def new_built_in(monkeypatch):
    """One definition, as a file of the library would have it. It comes first in the table."""
    table = dict(operations.built_in())
    monkeypatch.setattr(operations, "_BUILT_IN", {})

    @operations.operation(("integer", "integer"), "integer", symmetric=True)
    def add(scene, step, first, second):
        return first + second

    operations._BUILT_IN.update(table)


def test_a_new_built_in_runs_and_disturbs_no_model(new_built_in):
    world, scene = replace(mgn.CLEVR), mgn.make_scenes(1)[0]  # a copy lists its functions anew
    program, twice = "add(count(scene), count(scene))", str(2 * len(scene.objects))
    assert mgn.execute(program, scene, world).answer == twice
    assert mgn.pack([program], [scene], world).run().answers == [twice]

    released = json.loads((FOLDERS / "shipped/outputs.json").read_text("utf-8"))["tokens"]
    model = mgn.load(FOLDERS / "shipped/clevr")
    assert "add" in model.world.catalogue.ids and list(model.config.tokens) == released
    assert lasting(shipped_outputs()) == stored("shipped/outputs.json")
    assert lasting(tiny_outputs()) == stored("outputs.json")


@pytest.fixture
def later_version(monkeypatch, request):
    """Makes the changes that later versions may: to presets, aliases, digests and built-in functions."""

    def change():
        request.getfixturevalue("new_built_in")
        for table, changes in (
            (mgn_presets.PRESETS, {"noise": 0.5, "recombination": 0.1}),
            (deal_presets.PRESETS, {"alpha": 0.7}),
            (caption_presets.CHECKER_PRESETS, {"captions": mgn.Schedule(9, learning_rate=0.1)}),
        ):
            monkeypatch.setitem(table, "default", replace(table["default"], **changes))
        clevr = replace(mgn.CLEVR, aliases=mgn.CLEVR.aliases | {"there": "red"})
        monkeypatch.setitem(worlds.WORLDS, "clevr", clevr)
        monkeypatch.setattr(worlds, "CLEVR", clevr)
        for module in (mgn_training, deal_recipe):
            monkeypatch.setattr(
                module, "describe_with", lambda *given: Digests(describe_with(*given), new="more")
            )

    return change


@pytest.fixture
def runs(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(FOLDERS / "runs", tmp_path / "runs"))


def log_of(folder):
    return [json.loads(line) for line in Path(folder, "metrics.jsonl").read_text("utf-8").splitlines()]


def losses_of(folder):
    return [
        [entry["stage"], entry["step"], entry["train"]["loss"]] for entry in log_of(folder) if entry["step"]
    ]


@pytest.mark.parametrize("kind", RUNS)
def test_a_run_that_the_release_stopped_ends_as_it_would_have(kind, runs, later_version, cli):
    later_version()
    begun = log_of(kind)
    result = cli(*RUNS[kind]["command"].split(), "--out", kind)
    assert result.exit_code == 0, result.stderr
    assert log_of(kind)[: len(begun)] == begun and len(log_of(kind)) > len(begun)
    expected = RUNS[kind]["losses"]
    assert losses_of(kind) == [
        [stage, step, pytest.approx(loss, 1e-3, 1e-5)] for stage, step, loss in expected
    ]
    world = json.loads(Path(kind, "config.json").read_text("utf-8"))["world"]
    assert "there" not in world["aliases"]


@pytest.mark.parametrize("change", [["--set", "noise=0.2"], ["--preset", "few-programs"], ["--seed", "1"]])
def test_another_command_does_not_resume_it(change, runs, cli):
    result = cli(*RUNS["mgn"]["command"].split(), *change, "--out", "mgn")
    assert result.exit_code == 1 and "other settings" in result.stderr


def test_a_run_that_stops_today_goes_on_with_todays_defaults(runs, later_version, cli, monkeypatch):
    monkeypatch.setitem(mgn_presets.PRESETS, "default", replace(mgn_presets.PRESETS["default"], noise=0.3))
    command, write = RUNS["mgn"]["command"].split(), checkpoints.write_checkpoint
    assert cli(*command, "--out", "whole").exit_code == 0

    def write_and_stop(*arguments):
        write(*arguments)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(checkpoints, "write_checkpoint", write_and_stop)
        assert cli(*command, "--out", "stopped").exit_code == 130
    later_version()
    assert cli(*command, "--out", "stopped").exit_code == 0
    assert losses_of("stopped") == losses_of("whole")


def files_in(folder):
    return {path.name: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def as_replaced(kind):
    """Make the stopped run's record that of the first `everyday` or `gqa` recipe."""
    record = Path("mgn/checkpoints/recipe.json")
    stopped = json.loads(record.read_bytes())
    recipe, data, world, _ = stopped["recipe"]
    if kind == "everyday":
        stopped["recipe"] = [recipe | {"paraphrases": 300}, data]
    else:
        world["open"] = True
    record.write_text(json.dumps(stopped), "utf-8")


@pytest.mark.parametrize("kind", ["everyday", "gqa"])
def test_a_run_of_a_replaced_recipe_is_set_aside_whole_and_begins_again(kind, runs):
    as_replaced(kind)
    before = files_in("mgn")
    with pytest.warns(UserWarning, match=f"begins again; see .*{SET_ASIDE}"):
        questions, scenes = mgn.read_questions("questions.json.gz"), mgn.read_scenes("scenes.json.gz")
        settings = {"matcher.steps": 0, "programs.steps": 1, "answers.steps": 0}
        mgn.train(questions[:20], scenes, "mgn", settings=settings, progress=False)
    assert files_in(f"mgn/{SET_ASIDE}") == before
    assert [entry["step"] for entry in log_of("mgn")] == [0, 1]


def test_a_finished_run_of_a_replaced_recipe_stays_as_it_is(runs, cli):
    as_replaced("gqa")
    shutil.copytree(FORMAT_2 / "scene-graphs", "mgn", dirs_exist_ok=True)
    before = files_in("mgn")
    assert cli(*RUNS["mgn"]["command"].split(), "--out", "mgn").exit_code == 1
    assert files_in("mgn").items() >= before.items() and not Path("mgn", SET_ASIDE).exists()


def stopped_tuning(init, monkeypatch):
    """Resumes a run that stopped in `programs`, with the files of a release, which had `grounding` last."""
    questions, scenes = mgn.read_questions("questions.json.gz")[:20], mgn.read_scenes("scenes.json.gz")
    settings = {"grounding.steps": 2, "programs.steps": 2, "programs.batch_size": 4, "answers.steps": 0}
    resume = partial(mgn.train, questions, scenes, "tuned", init=init, settings=settings, progress=False)
    with monkeypatch.context() as patch:
        patch.setattr(stages, "_train_matcher", lambda *_: {})
        resume()
    for name in ("config.json", "weights.safetensors"):
        Path("tuned", name).unlink()
    record = Path("tuned/checkpoints/recipe.json")
    stopped = json.loads(record.read_bytes())
    recipe = stopped["recipe"][0]
    for name in ("graph_paraphrases", "paraphrases", "clevr", "recombined", "repeats"):
        del recipe[name]
    for name in ("parser", "fusion", "least_rival"):
        recipe["model"].pop(name, None)
    record.write_text(json.dumps(stopped), "utf-8")
    return resume


def test_a_stopped_tuning_of_an_older_folder_resumes_and_keeps_what_grounding_taught(runs, monkeypatch):
    old = mgn.load(FORMAT_2 / "everyday")
    resume, fit, taught = stopped_tuning(FORMAT_2 / "everyday", monkeypatch), stages.fit, {}

    def fit_and_mark(objective, schedule, run, stage):
        figures = fit(objective, schedule, run, stage)
        if stage == "grounding":
            for name, weight in objective.matcher.named_parameters():
                taught[name] = weight.data.add_(0.01).clone()
        return figures

    monkeypatch.setattr(stages, "fit", fit_and_mark)
    begun, tuned = log_of("tuned"), resume()
    assert log_of("tuned")[: len(begun)] == begun and tuned.config.settings == old.config.settings
    assert taught and all(
        weight.equal(taught[name]) for name, weight in tuned.network.matcher.named_parameters()
    )


def test_a_stopped_tuning_of_a_shipped_model_that_was_replaced_is_set_aside(runs, monkeypatch):
    resume, record = stopped_tuning("clevr", monkeypatch), Path("tuned/checkpoints/recipe.json")
    stopped = json.loads(record.read_bytes())
    stopped["recipe"][3][0]["seed"] = -1
    record.write_text(json.dumps(stopped), "utf-8")
    before = files_in("tuned")
    with pytest.warns(UserWarning, match="the model that the run tunes was replaced"):
        resume()
    assert files_in(f"tuned/{SET_ASIDE}") == before and Path("tuned/config.json").exists()
