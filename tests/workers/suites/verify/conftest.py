import textwrap

import pytest

from ulpgate.config.sections import Target, VerifySuite
from ulpgate.messages.results import Fingerprint
from workers.checks.assignment import Assignment
from workers.host import fingerprint
from workers.host.workspace import Workspace
from workers.suites import verify

ADAPTER = """
import onnx, onnxruntime
from collections import Counter
from onnx import helper, numpy_helper

def load(path, options):
    model = onnx.load(path)
    rewrite(model.graph)
    session = onnxruntime.InferenceSession(model.SerializeToString())
    def run(inputs):
        return session.run(None, inputs)
    run.describe = lambda: {"kernels": Counter(node.op_type for node in model.graph.node)}
    return run
"""


@pytest.fixture
def run_verify(tmp_path):
    """Runs the suite. With `rewrite`, the runtime is ONNX Runtime behind that graph pass."""

    def run(*patterns, dtypes=("f32",), rewrite=None, adapter=None, **more):
        hardware = more.pop("hardware", None) or fingerprint.hardware()
        target = {"accumulator": "fp32", "tf32": False, **more.pop("target", {})}
        if source := ADAPTER + textwrap.dedent(rewrite) if rewrite else adapter:
            (tmp_path / "adapter.py").write_text(textwrap.dedent(source))
            target["runtime"] = "adapter:load"
        assignment = Assignment(
            Target(**target),
            Workspace(tmp_path),
            fingerprint=Fingerprint(hardware=hardware),
            **more,
        )
        settings = VerifySuite(patterns=patterns or ("*",), dtypes=dtypes)
        return {result.case: result for _, result in verify.run(settings, assignment)}

    return run
