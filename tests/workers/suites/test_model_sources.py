"""Models from globs, test-data folders and the Hub, and answers that were stored."""

import shutil

import numpy as np
import onnx
import onnx.reference
import pytest

from tests.support.graphs import judged, network, write
from ulpgate.config.sections import AccuracySuite
from workers.models import hub
from workers.models.groups import expanded

X = np.float32([1, -2, 3, -4])
DIFFERENCE = "(float[4] a, float[4] b) => (float[4] y) { y = Sub(a, b) }"


def verdict_on(change, *models):
    verdict, results = judged(change, AccuracySuite(models=models))
    return verdict.state, {each.name: each.kind for each in verdict.findings}, results


def zoo_model(folder, *answers, names=("", "")):
    write(folder / "model.onnx", DIFFERENCE)
    for number, answer in enumerate(answers):
        (data := folder / f"test_data_set_{number}").mkdir()
        files = {"input_0": (3 * X, names[0]), "input_1": (X, names[1]), "output_0": (answer, "")}
        for file, (array, name) in files.items():
            onnx.save_tensor(onnx.numpy_helper.from_array(array, name), data / f"{file}.pb")


def test_a_glob_of_folders_is_judged_by_their_test_data(change):
    zoo = change.base.root / "tests/models"
    zoo_model(zoo / "by_order", 2 * X, 2 * X)
    zoo_model(zoo / "by_name", -2 * X, names=("b", "a"))
    zoo_model(zoo / "wrong", 2 * X, X)
    (zoo / "README.md").write_text("Not a model.")
    shutil.copytree(change.base.root, change.head.root, dirs_exist_ok=True)
    state, kinds, results = verdict_on(change, "tests/models/*")
    assert sorted(results) == ["models/by_name", "models/by_order", "models/wrong"]
    assert (state, kinds) == ("passed", {"models/wrong": "existing"})
    assert "y on test_data_set_1" in results["models/wrong"].cause.line


def test_a_change_cannot_bring_its_own_test_data(change):
    zoo_model(change.base.root / "zoo", 2 * X)
    zoo_model(change.head.root / "zoo", 4 * X)
    write(change.head.root / "zoo/model.onnx", DIFFERENCE.replace("Sub", "Add"))
    assert verdict_on(change, "zoo/")[:2] == ("blocked", {"zoo": "broken"})


def test_a_change_cannot_give_test_data_to_a_model_that_had_none(change):
    zoo_model(change.base.root / "zoo")
    zoo_model(change.head.root / "zoo", 4 * X)
    write(change.head.root / "zoo/model.onnx", DIFFERENCE.replace("Sub", "Add"))
    assert verdict_on(change, "zoo/")[:2] == ("blocked", {"zoo": "broken"})


def test_every_file_of_a_glob_has_a_case_of_its_own(tmp_path):
    for name in ("a.onnx", "a/model.onnx", "a/model_fp16.onnx"):
        network(tmp_path / "zoo" / name)
    found = expanded(AccuracySuite(models=["zoo/*"]).models, [tmp_path])
    assert [model.name for model in found] == ["zoo/a", "zoo/a/model", "zoo/a/model_fp16"]


def test_a_glob_sees_a_model_that_is_added_and_one_that_is_gone(change):
    network(change.base.root / "out/old.onnx")
    network(change.head.root / "out/deep/new.onnx")
    _, kinds, results = verdict_on(change, "out/**/*.onnx")
    assert (kinds, results["out/deep/new"].outcome) == ({"out/old": "broken"}, "passed")


def test_a_glob_that_matches_nothing_is_no_pass(change):
    state, _, results = verdict_on(change, "out/*.onnx")
    assert state != "passed"
    assert "out/*.onnx: No such file" in results["out"].cause.line


@pytest.fixture
def stored(change):
    def judge(head="Abs", **answers):
        text = "(float[4] x) => (float[4] y, float[4] z) { y = Neg(x)  z = %s(x) }"
        write(change.base.root / "m.onnx", text % "Abs")
        write(change.head.root / "m.onnx", text % head)
        np.savez(change.base.root / "x.npz", x=X)
        np.savez(change.base.root / "y.npz", **answers)
        return verdict_on(change, {"path": "m.onnx", "inputs": "x.npz", "expected": "y.npz"})

    return judge


def test_stored_answers_outrank_the_reference(stored):
    assert stored("Relu", y=-X, z=X.clip(0))[:2] == ("passed", {"m": "fixed"})


def test_an_output_with_no_stored_answer_is_still_checked(stored):
    assert stored("Relu", y=-X)[:2] == ("blocked", {"m": "broken"})


def test_an_answer_that_is_no_output_is_named(stored):
    state, _, results = stored(arr_0=-X)
    assert state == "undecided"
    assert "'arr_0' that is no output; m.onnx gives 'y', 'z'" in results["m"].cause.line


def test_an_fp16_model_passes_against_answers_from_fp32_weights(change):
    x = np.random.default_rng(1).normal(size=(8, 32)).astype(np.float32)
    exact = onnx.reference.ReferenceEvaluator(str(network(change.base.root / "fp32.onnx")))
    np.savez(change.base.root / "x.npz", x=x)
    np.savez(change.base.root / "y.npz", y=exact.run(None, {"x": x})[0])
    for side in change.workspaces:
        network(side.root / "m.onnx", np.float16)
    _, kinds, results = verdict_on(
        change, {"path": "m.onnx", "inputs": "x.npz", "expected": "y.npz"}
    )
    assert not kinds
    assert 0.1 < results["m"].metric("budget_used").value < 0.6


def test_a_model_on_the_hub_comes_with_its_weight_files(change, tmp_path, monkeypatch):
    path = network(tmp_path / "remote/onnx/model.onnx")
    onnx.save(onnx.load(path), path, save_as_external_data=True, location="model.onnx_data")
    asked = []

    def download(repository, name, revision, folder):
        asked.append((repository, name, revision))
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(tmp_path / "remote" / name, folder / name)

    monkeypatch.setattr(hub, "download", download)
    model = {"hub": "team/encoder", "file": "onnx/model.onnx", "revision": "abc1234"}
    assert verdict_on(change, model)[2]["encoder"].outcome == "passed"
    assert asked == [("team/encoder", f"onnx/model.onnx{end}", "abc1234") for end in ("", "_data")]
