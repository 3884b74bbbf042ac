import json
import re
import subprocess
import sys
import zipfile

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


@pytest.mark.parametrize(("shift", "is_advised"), [(0.1, False), (0.001, True)])
def test_the_report_names_the_node_and_no_tolerance_that_hides_a_fault(tmp_path, shift, is_advised):
    network(tmp_path / "good.onnx")
    network(tmp_path / "bad.onnx", shift=shift)
    done = compare(tmp_path, "bad.onnx", "--reference", "good.onnx", "--tolerance", "rms = 1e-4")
    assert "First wrong node: make_biased (Add)" in done.stdout
    assert ("y would pass with tolerance = { rms = " in done.stdout) is is_advised
    assert zipfile.is_zipfile(re.search("Bundle: (.*)", done.stdout)[1])


@pytest.mark.parametrize(("error", "code"), [(0, 0), (0.1, 1)])
def test_stored_answers_take_the_place_of_a_reference(tmp_path, error, code):
    write(tmp_path / "m.onnx", "(float[4] x) => (float[4] y) { y = Abs(x) }")
    np.savez(tmp_path / "x.npz", x=np.float32([-1, 2, -3, 4]))
    np.savez(tmp_path / "y.npz", y=np.array([1, 2, 3, 4 + error]))
    assert (
        compare(tmp_path, "m.onnx", "--inputs", "x.npz", "--expected", "y.npz").returncode == code
    )


ADAPTER = """import os
from ulpgate_probe.ort import load as plain

def load(path, options):
    run = plain(path, options)
    return lambda inputs: {n: it * float(os.environ["SCALE"]) for n, it in run(inputs).items()}
"""


@pytest.mark.parametrize(
    ("before", "after", "code", "kinds"),
    [(1, 1, 0, []), (1, 2, 1, ["broken"]), (2, 2, 0, ["existing"]), (2, 1, 0, ["fixed"])],
)
def test_two_environments_are_set_side_by_side(tmp_path, before, after, code, kinds):
    write(tmp_path / "m.onnx", "(float[4] x) => (float[4] y) { y = Abs(x) }")
    (tmp_path / "scaled.py").write_text(ADAPTER)
    for name, scale in {"old": before, "new": after}.items():
        (tmp_path / name).write_text(f'#!/bin/sh\nSCALE={scale} exec {sys.executable} "$@"')
        (tmp_path / name).chmod(0o755)
    pythons = ("--base-python", "./old", "--python", "./new")
    done = compare(tmp_path, "m.onnx", "--runtime", "scaled:load", *pythons, "--json")
    record = json.loads(done.stdout)
    assert (done.returncode, [each["kind"] for each in record["findings"]]) == (code, kinds)
    assert record["base"]["outputs"][0]["passed"] is (before == 1)


def test_a_base_python_that_lacks_numpy_is_no_comparison(tmp_path):
    network(tmp_path / "m.onnx")
    (tmp_path / "bare").write_text(f'#!/bin/sh\nexec {sys.executable} -S "$@"')
    (tmp_path / "bare").chmod(0o755)
    done = compare(tmp_path, "m.onnx", "--base-python", "./bare")
    assert (done.returncode, "./bare: ModuleNotFoundError" in done.stderr) == (2, True)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["cut.onnx"], "cut.onnx is not an ONNX model, or is corrupt"),
        (["m.onnx", "--reference", "absent.onnx"], "absent.onnx: No such file"),
        (["invalid.onnx"], "invalid.onnx is not valid ONNX"),
        (["m.onnx", "--reference", "other.onnx"], "m.onnx takes 'x', which other.onnx does not"),
        (["m.onnx", "--tolerance", "rms = -1"], "--tolerance: rms"),
        (["m.onnx", "--expected", "y.npz"], "--expected needs the --inputs"),
        (["m.onnx", "--python", "absent/python"], "--python absent/python: there is no such"),
    ],
)
def test_bad_input_gives_one_clear_line(tmp_path, arguments, words):
    (tmp_path / "cut.onnx").write_bytes(network(tmp_path / "m.onnx").read_bytes()[:3000])
    write(tmp_path / "invalid.onnx", "(float[4] x) => (float[4] y) { y = Add(x, nothing) }")
    write(tmp_path / "other.onnx", "(float[4] z) => (float[4] y) { y = Abs(z) }")
    done = compare(tmp_path, *arguments)
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (2, "", 1)
    assert words in done.stderr
