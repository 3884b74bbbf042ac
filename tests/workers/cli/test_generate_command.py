"""`ulpgate generate` writes folders that ONNX's own tools can read."""

import json
import subprocess

import numpy as np
import onnx
import pytest
from onnx.reference import ReferenceEvaluator

from tests.support.deployment import ULPGATE
from ulpgate.errors import UlpgateError
from workers.cli import generate as command
from workers.generator import generation


def generate(folder, *words):
    command = [ULPGATE, "generate", "graphs", *words]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True)


def test_each_graph_gets_a_folder_in_the_test_data_layout(tmp_path):
    text = "half (float[M] x) => (y) <float c = {0.5}> {\r\n y = Mul(x, c)\r\n}\r\n"
    (tmp_path / "mine.onnxtxt").write_text(text, encoding="utf-16")
    done = generate(tmp_path, "--seed", "7", "--pattern", "mine.onnxtxt", "--case", "half.type-f??")
    assert done.stdout.startswith("Wrote 2 graphs. Dropped "), done.stderr

    folder = tmp_path / "graphs/half.type-f16"
    x, y = (
        onnx.load_tensor(folder / f"test_data_set_0/{side}_0.pb") for side in ("input", "output")
    )
    model = ReferenceEvaluator(str(folder / "model.onnx"))
    (given,) = model.run(None, {x.name: onnx.numpy_helper.to_array(x)})
    limits = json.loads((folder / "data.json").read_text())
    np.testing.assert_allclose(given, onnx.numpy_helper.to_array(y), **limits, strict=True)


@pytest.mark.parametrize(
    ("words", "says"),
    [
        (["--case", "Nothing"], "--case Nothing: seed 0 gives no such graph"),
        (["--case", "Not"], "graphs: Not a directory"),
    ],
)
def test_bad_input_is_named(tmp_path, words, says):
    (tmp_path / "graphs").touch()
    done = generate(tmp_path, *words)
    assert (done.returncode, done.stderr.strip()) == (2, f"error: {says}")


def test_a_family_that_is_cut_short_fails_the_command_once_the_others_are_written(
    tmp_path, monkeypatch
):
    def faulty(seed, offer):
        raise KeyError("axis")

    sources = {"Abs": faulty, "Neg": generation.sources({})["Neg"]}
    monkeypatch.setattr(generation, "sources", lambda _: sources)
    with pytest.raises(UlpgateError, match=r"the rest of Abs: KeyError\('axis'\)"):
        command.generate(tmp_path)
    assert [*tmp_path.glob("Neg.*/model.onnx")]
