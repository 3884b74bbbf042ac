import json
import subprocess

import pytest
from onnx import TensorProto, helper

from tests.support import quantised
from tests.support.deployment import ULPGATE
from ulpgate.config import starter, ulpgate_toml


def ulpgate(folder, *words):
    return subprocess.run([ULPGATE, *words], cwd=folder, capture_output=True, text=True)


def model(operator):
    x, y = (helper.make_tensor_value_info(name, TensorProto.FLOAT, [4, 8]) for name in "xy")
    graph = helper.make_graph([helper.make_node(operator, ["x"], ["y"])], "one", [x], [y])
    opsets = [helper.make_opsetid("", 17)]
    return helper.make_model(graph, opset_imports=opsets, ir_version=9).SerializeToString()


def drafted(repo, files):
    repo.commit(files)
    return ulpgate_toml.parse(starter.draft(starter.survey(repo.path, list(files))).encode())


def test_what_it_writes_catches_a_changed_model_as_it_is(repo):
    names = ("a/net.onnx", 'b "é"/net.onnx', "third_party/x.onnx", "ignored.onnx")
    repo.commit(dict.fromkeys(names, model("Relu")) | {".gitignore": "ignored.onnx"})
    assert "ulpgate run" in ulpgate(repo.path / "a", "init").stdout
    config = ulpgate_toml.parse((repo.path / "ulpgate.toml").read_bytes())
    assert [each.path for each in config.suites["accuracy"].models] == list(names[:2])

    (repo.path / names[1]).write_bytes(model("Tanh"))
    verdict = json.loads(ulpgate(repo.path, "run", "--json").stdout)
    assert [(f["case"], f["kind"]) for f in verdict["findings"]] == [("accuracy/net-2", "broken")]


def test_with_nothing_to_find_it_still_passes(repo):
    repo.commit({"README": ""})
    ulpgate(repo.path, "init")
    done = ulpgate(repo.path, "run")
    assert done.returncode == 0, done.stdout + done.stderr


def test_it_overwrites_only_when_forced(tmp_path):
    path = tmp_path / "ulpgate.toml"
    path.write_text("# mine")
    refused = ulpgate(tmp_path, "init")
    assert (refused.returncode, path.read_text()) == (2, "# mine")
    assert "--force" in refused.stderr
    assert "git checkout" in ulpgate(tmp_path, "init", "--force").stdout
    assert ulpgate_toml.parse(path.read_bytes()).suites


def test_requirements_and_tests_give_a_set_up_and_a_suite(repo):
    config = drafted(repo, {"requirements.txt": "six", "tests/test_a.py": ""})
    assert "pip install -r requirements.txt numpy pytest" in config.environment.setup
    assert config.environment.key == ("requirements.txt",)
    assert "pytest" in config.suites["unit"].command


@pytest.mark.parametrize("line", ["enable_testing()", "include(CTest)"])
def test_a_cmake_project_is_built_and_tested(repo, line):
    config = drafted(repo, {"CMakeLists.txt": line})
    assert "cmake --build" in config.environment.build
    assert "ctest" in config.suites["ctest"].command


def test_many_models_are_cut_to_a_few(repo):
    config = drafted(repo, {f"m{n}.onnx": model("Relu") for n in range(9)} | {"empty.onnx": ""})
    assert [each.name for each in config.suites["accuracy"].models] == [f"m{n}" for n in range(5)]


EXPORT = """import os, onnx
os.makedirs("out", exist_ok=True)
onnx.save(onnx.load("weights.bin", format="protobuf"), os.path.join("out", "net.onnx"))"""


def test_a_model_that_a_script_writes_is_built_and_checked(repo):
    files = {"export.py": EXPORT, "weights.bin": model("Relu"), "out/net.onnx": model("Relu")}
    repo.commit(files | {".gitignore": "out"})
    assert "export.py" in ulpgate(repo.path, "init").stdout
    (repo.path / "weights.bin").write_bytes(model("Tanh"))
    done = ulpgate(repo.path, "run")
    assert (done.returncode, "accuracy/net" in done.stdout) == (1, True)
    assert "budget used 0 →" in done.stdout
    assert "First wrong node: y (Tanh)" in done.stdout


@pytest.mark.parametrize(
    ("argument", "is_built"),
    [
        ('"--size"', True),
        ('"size", nargs="?"', True),
        ('"size"', False),
        ('"-s", required=True', False),
    ],
)
def test_a_script_that_needs_an_argument_is_no_build(repo, argument, is_built):
    config = drafted(repo, {"export.py": f"{EXPORT}\nparser.add_argument({argument})"})
    assert bool(config.environment.build) is is_built


@pytest.mark.parametrize("has_data", [True, False])
def test_a_quantised_model_gets_a_quality_suite_against_its_twin(repo, tmp_path, has_data):
    files = {"other.onnx": model("Abs"), "m/net.onnx": model("Relu")}
    files["m/net_small.onnx"] = quantised.int8(tmp_path / "m.onnx").read_bytes()
    files["d.npz"] = quantised.data(tmp_path / "d.npz").read_bytes() if has_data else b"no zip"
    suites = drafted(repo, files).suites
    assert ("quality" in suites) is has_data
    found = (
        [(it.path, it.reference, it.data) for it in suites["quality"].models] if has_data else []
    )
    assert found == [("m/net_small.onnx", "m/net.onnx", "d.npz")] * has_data
    assert ("m/net_small.onnx" in [it.path for it in suites["accuracy"].models]) is not has_data


def test_folders_of_test_data_become_one_glob(repo):
    names = ("model.onnx", "test_data_set_0/input_0.pb")
    config = drafted(repo, {f"zoo/{each}/{name}": "x" for each in "ab" for name in names})
    assert [each.path for each in config.suites["accuracy"].models] == ["zoo/*"]
