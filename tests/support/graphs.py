"""Small ONNX files, and assignments on them, for the tests of checking and locating."""

from pathlib import Path

import numpy as np
import onnx
import onnx.parser
from onnx import numpy_helper

from ulpgate.config.sections import AccuracySuite, Target
from ulpgate.judge.baseline import Baseline
from ulpgate.judge.suite import SuiteResults
from ulpgate.judge.verdicts import judge
from workers.checks.assignment import Assignment
from workers.host.workspace import Workspace
from workers.suites import accuracy
from workers.suites.registry import module_for

FAULTY = Workspace(Path(__file__).parents[2] / "benchmarks")


def target(**settings):
    return Target(**{"accumulator": "fp32", "tf32": False, **settings})


def faulty(fault, node=""):
    options = {"fault": fault, "node": node}
    return Assignment(target(runtime="faulty_runtime:load", options=options), FAULTY)


def results(assignment, *models, **settings):
    suite = AccuracySuite(models=models, **settings)
    return [result for _, result in accuracy.run(suite, assignment)]


def judged(assignment, settings):
    """The verdict on one run of a suite, with head's results by case."""
    sides = {workspace: {} for workspace in assignment.workspaces}
    for workspace, result in module_for(settings).run(settings, assignment):
        sides[workspace][result.case] = [result]
    head = sides[assignment.head]
    base = Baseline(sides.get(assignment.base, {}))
    verdict = judge([SuiteResults("suite", "cpu", settings, head=head, base=base)])
    return verdict, {case: result for case, (result,) in head.items()}


def write(path, text, opset=17, **weights):
    """A graph in ONNX's text syntax. Each node is named after its first output."""
    model = onnx.parser.parse_model(f'<ir_version: 8, opset_import: ["": {opset}]> graph {text}')
    for node in model.graph.node:
        node.name = f"make_{node.output[0]}"
    model.graph.initializer.extend(numpy_helper.from_array(w, name) for name, w in weights.items())
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(model.SerializeToString())
    return path


def network(path, dtype=np.float32, shift=0.0, activation="Tanh", outputs=32):
    """Two dense layers. `shift` moves the first one's bias."""
    random = np.random.default_rng(0)
    weights = {
        "w1": random.normal(size=(32, 32)) / 6,
        "b1": random.normal(size=32) + shift,
        "w2": random.normal(size=(32, outputs)) / 6,
    }
    kind = {np.float32: "float", np.float16: "float16"}[dtype]
    text = f"""({kind}[{min(outputs, 8)}, 32] x) => ({kind}[{min(outputs, 8)}, {outputs}] y) {{
        product = MatMul(x, w1)
        biased = Add(product, b1)
        active = {activation}(biased)
        y = MatMul(active, w2)
    }}"""
    return write(path, text, **{name: w.astype(dtype) for name, w in weights.items()})
