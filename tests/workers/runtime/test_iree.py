"""The manual's two examples gate a real compiler, IREE, through `ulpgate run`."""

import re
from pathlib import Path

import numpy as np
import pytest

from tests.support.graphs import write
from tests.support.scenes import run_here

MANUAL = (Path(__file__).parents[3] / "docs/compilers.md").read_text()
COMMANDS, ADAPTER = re.findall(r"```\w+\n(.*?)```", MANUAL, re.DOTALL)
# With these stated, nothing is compiled to measure them.
ARITHMETIC = '[targets.cpu]\naccumulator = "fp32"\ntf32 = false\n'
THROUGH_ADAPTER = ARITHMETIC + 'runtime = "ours:load"\n'
# The repository's own pass over the imported graph is a sed script.
THROUGH_COMMANDS = COMMANDS.replace("[targets.cpu]\n", ARITHMETIC).replace(
    '    """iree-compile', '    "sed -i.old -f pass.sed {folder}/model.mlir",\n    """iree-compile'
)
UNFUSED = (
    ADAPTER.replace("        flags =", "        unfuse(mlir)\n        flags =")
    + r'''

import re

def unfuse(mlir):
    """Put a barrier after each operator but Sub and Transpose."""
    def barred(match):
        n, operator, value, dims, element = match.groups()
        plain = f"tensor<{'x'.join([*filter(None, dims.split(',')), element])}>"
        return f"""
            %a{n} = {operator} -> {value}
            %b{n} = torch_c.to_builtin_tensor %a{n} : {value} -> {plain}
            %c{n} = util.optimization_barrier %b{n} : {plain}
            %{n} = torch_c.from_builtin_tensor %c{n} : {plain} -> {value}"""

    operator = r'%(\d+) = (torch.operator "onnx.(?!Sub|Transpose)\w+"\(%.*)'
    result = r" -> (!torch.vtensor<\[([\d,]*)\],(\w+)>)"
    mlir.write_text(re.sub(operator + result, barred, mlir.read_text()))
'''
)


@pytest.fixture
def project(repo):
    """Its model has seven operators, which IREE fuses into three dispatches."""
    text = """(float[2, 8] x) => (float[2, 8] y) {
        a = MatMul(x, u)  b = Tanh(a)  c = Neg(b)  d = MatMul(c, v)  e = Relu(d)
        f = MatMul(e, w)  y = Tanh(f) }"""
    weights = np.random.default_rng(0).normal(size=(3, 8, 8)).astype("f") / 3
    write(repo.path / "m.onnx", text, **dict(zip("uvw", weights, strict=True)))
    return repo


def test_a_wrong_pass_blocks_through_the_command_line(project):
    config = THROUGH_COMMANDS + '[suites.accuracy]\nmodels = ["m.onnx"]'
    project.commit({"ulpgate.toml": config, "pass.sed": ""})
    (project.path / "pass.sed").write_text("s/onnx.Neg/onnx.Abs/")
    verdict = run_here(project)
    assert (verdict["state"], verdict["kinds"]) == ("blocked", {"accuracy/m": "broken"})
    assert "Output y is off" in verdict["findings"][0]["summary"]


def test_a_lost_fusion_blocks_in_verify(project):
    config = THROUGH_ADAPTER + '[suites.verify]\ndtypes = ["f32"]\npatterns = ["attention"]'
    project.commit({"ulpgate.toml": config, "ours.py": ADAPTER})
    (project.path / "ours.py").write_text(UNFUSED)
    verdict = run_here(project)
    assert (verdict["state"], verdict["kinds"]) == ("blocked", {"verify/attention_f32": "worse"})
    assert "7 kernels, where base takes 3" in verdict["findings"][0]["summary"]


def test_more_dispatches_block_in_the_performance_suite(project):
    config = THROUGH_ADAPTER + '[suites.performance]\nmodels = ["m.onnx"]\n'
    # Only counts are to be judged, so no difference in speed asks for more processes.
    project.commit({"ulpgate.toml": config + "seconds = 0.1\nmin_effect = 100", "ours.py": ADAPTER})
    (project.path / "ours.py").write_text(UNFUSED)
    verdict = run_here(project)
    assert verdict["state"] == "blocked"
    assert "dispatches went from 3 to 7" in str(verdict["findings"])
