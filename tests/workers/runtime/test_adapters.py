import ast
import importlib.util
import sys
from pathlib import Path

import pytest

from ulpgate.messages.results import Party
from workers.host.failures import NoSignalError
from workers.runtime.probe_client import PROBE, ProbeError


@pytest.mark.parametrize(
    ("runtime", "kernel"), [("onnxruntime", "ReduceSum"), ("openvino", "Reduce")]
)
def test_a_runtime_answers_and_tells_what_ran(start, model, run_on_ones, runtime, kernel):
    remote = start(runtime=runtime)
    remote.load(model, threads=1, profile=True)
    assert run_on_ones(remote) == [72] * 4
    run_on_ones(remote)
    told = remote.ask("describe")
    assert told["kernels"][kernel] == told["operators"]["ReduceSum"]["count"] == 1
    assert 0 < sum(operator["seconds"] for operator in told["operators"].values()) < 1
    assert list(told["placement"].values()) == [sum(told["kernels"].values())]
    assert remote.ask("describe") == told
    assert remote.ask("peak_memory").keys() == {"bytes"}


@pytest.mark.parametrize(
    ("options", "kernels"),
    [
        ({}, {"Gemm", "ReduceSum"}),
        ({"optimization": "none"}, {"MatMul", "Add", "ReduceSum"}),
        (
            {"optimization.disable_specified_optimizers": "MatMulAddFusion"},
            {"MatMul", "Add", "ReduceSum"},
        ),
    ],
)
def test_options_reach_onnx_runtime(start, model, run_on_ones, options, kernels):
    remote = start(provider="CPUExecutionProvider", options=options)
    remote.load(model, describe=True)
    run_on_ones(remote)
    assert remote.ask("describe")["kernels"].keys() == kernels


def test_a_timed_run_records_nothing(start, model, run_on_ones):
    remote = start()
    remote.load(model)
    run_on_ones(remote)
    assert remote.ask("describe") == {}


@pytest.mark.parametrize(
    ("target", "words"),
    [
        ({"provider": "rknpu"}, "provider 'rknpu' is not available: ONNX Runtime"),
        ({"provider": "no.such thing"}, "provider 'no.such thing' is not available"),
        ({"provider": "ours", "options": {"library": "gone.so"}}, "gone.so"),
        ({"options": {"optimization": "max"}}, "not one of none, basic"),
        ({"runtime": "openvino", "provider": "auto"}, "OpenVINO has only cpu"),
    ],
)
def test_what_is_absent_is_the_runners_fault(start, model, target, words):
    with pytest.raises(NoSignalError, match=words) as caught:
        start(**target).load(model)
    assert caught.value.party is Party.RUNNER
    assert "\n" not in str(caught.value)


@pytest.mark.skipif(bool(importlib.util.find_spec("migraphx")), reason="MIGraphX is installed")
def test_an_absent_runtime_is_the_runners_fault(start, model):
    with pytest.raises(NoSignalError, match="runtime 'migraphx' is not installed"):
        start(runtime="migraphx").load(model)


@pytest.mark.parametrize("provider", ["cpu", "azure"])
def test_a_model_that_does_not_load_is_not_an_absent_provider(start, model, provider):
    model.write_bytes(b"not a model")
    with pytest.raises(ProbeError) as caught:
        start(provider=provider).load(model)
    assert "INVALID_PROTOBUF" in caught.value.finished.log


def test_a_repositorys_adapter_can_say_that_its_device_is_absent(start, model, tmp_path):
    (tmp_path / "ours.py").write_text(
        "import errno\n"
        "def load(path, options):\n"
        "    raise OSError(errno.ENODEV, f\"no {options['provider']} in slot {options['slot']}\")"
    )
    with pytest.raises(NoSignalError, match=r"^no npu in slot 3$"):
        start(runtime="ours:load", provider="npu", options={"slot": 3}).load(model)


def test_telemetry_is_off_and_temporary_files_go_with_the_probe(start, model, tmp_path):
    (tmp_path / "ours.py").write_text(
        "import os, sys, tempfile, openvino\n"
        "def load(path, options):\n"
        "    assert os.environ['ORT_DISABLE_TELEMETRY'] == '1'\n"
        "    assert not any(name.startswith('openvino_telemetry.') for name in sys.modules)\n"
        "    print(tempfile.mkdtemp())"
    )
    remote = start(runtime="ours")
    remote.load(model)
    left = Path(remote.log.splitlines()[-1])
    assert left.is_dir()
    remote.close()
    assert not left.exists()


@pytest.mark.parametrize("file", sorted(PROBE.parent.glob("*.py")), ids=lambda file: file.name)
def test_the_probe_needs_only_python_3_10_numpy_and_the_runtime(file):
    nodes = list(ast.walk(ast.parse(file.read_text(), feature_version=(3, 10))))
    names = [alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names]
    names += [node.module for node in nodes if isinstance(node, ast.ImportFrom) and not node.level]
    allowed = {*sys.stdlib_module_names, "numpy", "onnxruntime", "openvino", "migraphx"}
    assert {name.split(".")[0] for name in names} <= allowed


NOISY = """
import resource, sys

def load(path, options):
    resource.setrlimit(resource.RLIMIT_FSIZE, (512, 512))
    sys.stderr.write(f"first\\n{'.' * int(options['dots'])}last\\n")
    return lambda inputs: []
"""


def test_a_runtimes_huge_log_keeps_both_its_ends_and_takes_no_disk(start, model, tmp_path):
    (tmp_path / "noisy.py").write_text(NOISY)
    remote = start(runtime="noisy:load")
    remote.load(model, dots=9_000_000)
    assert remote.log.replace(".", "") == "first\n\n[4805707 bytes left out]\nlast\n"
    remote.load(model, dots=1)
    assert remote.log == "first\n.last\n"
