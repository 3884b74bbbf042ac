import json
import subprocess
import sys

import numpy as np
import pytest

from tests.support.graphs import network, write


def compare(folder, *arguments):
    command = [sys.executable, "-m", "ulpgate", "compare", *arguments]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True)


def test_a_healthy_file_passes_against_itself(tmp_path):
    network(tmp_path / "m.onnx", np.float16)
    done = compare(tmp_path, "m.onnx", "--json")
    record = json.loads(done.stdout)
    assert (done.returncode, record["outcome"], record["first_divergence"]) == (0, "passed", None)


def test_a_broken_file_is_traced_to_its_node(tmp_path):
    network(tmp_path / "good.onnx")
    network(tmp_path / "bad.onnx", np.float16, activation="Sigmoid")
    done = compare(tmp_path, "bad.onnx", "--reference", "good.onnx", "--json")
    assert (done.returncode, json.loads(done.stdout)["first_divergence"]) == (1, "make_active")


def test_the_report_names_the_node_and_a_tolerance(tmp_path):
    network(tmp_path / "good.onnx")
    network(tmp_path / "bad.onnx", shift=0.1)
    done = compare(tmp_path, "bad.onnx", "--reference", "good.onnx", "--tolerance", "rms = 1e-4")
    assert "First wrong node: make_biased (Add)" in done.stdout
    assert "y would pass with tolerance = { rms = " in done.stdout


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["cut.onnx"], "cut.onnx is not an ONNX model, or is corrupt"),
        (["m.onnx", "--reference", "absent.onnx"], "absent.onnx: No such file"),
        (["invalid.onnx"], "invalid.onnx is not valid ONNX"),
        (["m.onnx", "--reference", "other.onnx"], "m.onnx takes 'x', which other.onnx does not"),
        (["m.onnx", "--tolerance", "rms = -1"], "--tolerance: rms"),
    ],
)
def test_bad_input_gives_one_clear_line(tmp_path, arguments, words):
    (tmp_path / "cut.onnx").write_bytes(network(tmp_path / "m.onnx").read_bytes()[:3000])
    write(tmp_path / "invalid.onnx", "(float[4] x) => (float[4] y) { y = Add(x, nothing) }")
    write(tmp_path / "other.onnx", "(float[4] z) => (float[4] y) { y = Abs(z) }")
    done = compare(tmp_path, *arguments)
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (2, "", 1)
    assert words in done.stderr
